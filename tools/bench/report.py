"""Tables in Markdown, and charts of them in SVG."""

from pathlib import Path

from programs import execute

COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"]


def print_table(title: str, columns: list[str], rows: dict[str, list[str]]) -> None:
    if not rows:
        return
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def draw_chart(path: Path, title: str, unit: str, series: list[str],
               groups: dict[str, list[float]]) -> None:
    """Draws a cluster of bars for each group, with one bar of each series and its figure."""
    path.parent.mkdir(parents=True, exist_ok=True)
    width = 0.8 / len(series)
    data = "".join(f'"{name}" {" ".join(map(str, values))}\n' for name, values in groups.items())
    plots = []
    for at, name in enumerate(series):
        place = f"($0 + {(at + 0.5) * width - 0.4}):{at + 2}"
        plots += [f'$data using {place} with boxes lc "{COLOURS[at]}" title "{name}"',
                  f'$data using {place}:(sprintf(column({at + 2}) < 10 ? "%.2g" : "%.0f",'
                  f' column({at + 2}))) with labels offset 0,0.6 font ",10" notitle']
    ticks = ", ".join(f'"{name}" {at}' for at, name in enumerate(groups))
    top = max(value for values in groups.values() for value in values) * 1.12
    path.write_text(execute(["gnuplot"], f"""$data << END\n{data}END
        set terminal svg size 720,300 font "sans,12" background "white" noenhanced
        set title "{title}" font ",14"
        set ylabel "{unit}"
        set key below
        set border 3
        set tics nomirror
        set xtics scale 0 ({ticks})
        set xrange [-0.6:{len(groups) - 0.4}]
        set yrange [0:{top}]
        set style fill solid noborder
        set boxwidth {width * 0.92}
        plot {", ".join(plots)}
        """).text)
