// The status page: asks for status.json each second, and draws it. Whatever comes from the server
// goes into the page as text nodes, never as markup.
"use strict";

const POLL_MS = 1000;
const PATIENCE_MS = 5000;
const HISTORY_SECONDS = 300;
const ENDED_QUERIES_SHOWN = 4;
const TABLES_SHOWN = 12;
const HEAVY_OF_MEAN = 1.1;

let previous = null;
let samples = [];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function styled(made, property, fraction) {
  made.style[property] = `${100 * fraction}%`;
  return made;
}

// Leaves alone a part in which text is selected, so that a query can be copied.
function fill(id, ...children) {
  const place = document.getElementById(id);
  const selection = getSelection();
  if (selection.isCollapsed || !place.contains(selection.anchorNode))
    place.replaceChildren(...children);
}

function scaled(number, unit = "") {
  if (number === null) return "–";
  let step = 0;
  for (; number >= 999.5 && step < 5; step++) number /= 1000;
  const digits = step ? Number(number.toPrecision(3)) : Math.round(number);
  return `${digits} ${["", "k", "M", "G", "T", "P"][step]}${unit}`.trim();
}

function duration(ms) {
  const units = [[864e5, "days"], [36e5, "h"], [6e4, "min"], [1e3, "s"]];
  const [size, name] = units.find(([size]) => ms >= 2 * size) ?? [1, "ms"];
  return `${(ms / size).toFixed(name === "s" || ms < 10 ? 1 : 0)} ${name}`;
}

const sum = (rows, column) => rows.reduce((total, row) => total + row[column], 0);
const state = (name) => element("span", `state ${name}`, name);

// How fast a counter has risen since the last answer, or null if that is not known.
function rate(status, pick) {
  const seconds = previous && status.totals[0].uptime_seconds - previous.totals[0].uptime_seconds;
  const [now, before] = seconds > 0 ? [pick(status), pick(previous)] : [];
  return typeof before === "number" && now >= before ? (now - before) / seconds : null;
}

// `columns` holds [heading, class, the function that gives a row's content].
function table(columns, rows, emptyText) {
  if (!rows.length) return element("p", "quiet", emptyText);
  const headings = columns.map(([heading, className]) => element("th", className, heading));
  const cells = (row) => columns.map(([, className, show]) => element("td", className, show(row)));
  return element("table", "", element("tr", "", ...headings),
    ...rows.map((row) => element("tr", "", ...cells(row))));
}

function drawChart(id, series, unit) {
  const peak = Math.max(...samples.map((sample) => sample[series]), 1000);
  const power = 10 ** Math.floor(Math.log10(peak));
  const top = power * [1, 2, 4, 6, 8, 10].find((step) => step * power >= peak);
  const seconds = Math.max(samples.length && samples.at(-1).time - samples[0].time, 10);
  const x = (sample) => 100 - (100 * (samples.at(-1).time - sample.time)) / seconds;
  const line = samples.map((sample) => `${x(sample)},${100 - (100 * sample[series]) / top}`);
  const floor = samples.length ? ["100,100", `${x(samples[0])},100`] : [];
  const labels = (className, texts) =>
    element("div", `${className} quiet`, ...texts.map((text) => element("span", "", text)));

  fill(id,
    labels("scale", [top, top / 2, 0].map((value) => scaled(value, unit))),
    shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      shape("path", { d: "M0 0h100M0 50h100M0 100h100" }),
      shape("polygon", { points: [...line, ...floor].join(" ") }),
      shape("polyline", { points: line.join(" ") })),
    labels("times", [`${Math.round(seconds)} s ago`, "now"]));
}

function drawRates(status) {
  const time = status.totals[0].uptime_seconds;
  const bytes = rate(status, (of) => of.totals[0].wire_bytes);
  const tuples = rate(status, (of) => of.totals[0].tuples_merged);
  const frames = rate(status, (of) => sum(of.link, "frames_received"));

  samples = samples.filter((sample) => sample.time < time && sample.time >= time - HISTORY_SECONDS);
  if (bytes !== null) samples.push({ time, bits: 8 * bytes, tuples });
  drawChart("link-chart", "bits", "bit/s");
  drawChart("merge-chart", "tuples", "/s");
  fill("link-note", `${scaled(bytes && 8 * bytes, "bit/s")} · ${scaled(frames)} frames/s · ` +
    `${scaled(sum(status.link, "frames_damaged"))} damaged`);
  fill("merge-note", `${scaled(tuples)} tuples/s`);
}

function drawTiles({ totals: [totals], nodes, tables }) {
  const up = nodes.filter((node) => node.state !== "down").length;
  const tiles = [
    ["Nodes up", `${up} of ${nodes.length}`,
      `${scaled(sum(nodes, "frames_resent"))} frames resent`],
    ["Rows stored", scaled(sum(tables, "row_count")), scaled(sum(tables, "bytes"), "B")],
    ["Queries done", scaled(totals.queries_done), `${scaled(totals.queries_failed)} failed`],
    ["Rows scanned", scaled(totals.rows_scanned), `${scaled(totals.spill_bytes, "B")} spilled`],
    ["Memory in use", scaled(totals.memory_bytes, "B"),
      `of ${scaled(totals.memory_pool_bytes, "B")}`],
  ];
  fill("tiles", ...tiles.map(([name, value, note]) => element("div", "tile",
    element("p", "quiet", name), element("strong", "", value), element("p", "quiet", note))));
}

function progress(fraction) {
  if (fraction === null) return "";
  const track = element("span", "track", styled(element("span", ""), "width", fraction));
  return element("span", "", track, `${Math.floor(100 * fraction)}%`);
}

function queryText(query) {
  const text = element("code", "", query.query);
  text.title = query.query;
  return element("div", "", text, element("p", "error", query.error ?? ""));
}

function drawQueries({ totals: [totals], queries }) {
  const isActive = (query) => query.state === "running" || query.state === "waiting";
  const ended = queries.filter((query) => !isActive(query)).slice(-ENDED_QUERIES_SHOWN).reverse();

  fill("query-note", `${totals.queries_running} running · ${totals.queries_waiting} waiting`);
  fill("queries", table([
    ["Id", "", (query) => query.id],
    ["State", "", (query) => state(query.state)],
    ["Progress", "", (query) => progress(query.progress)],
    ["User", "", (query) => query.user_name],
    ["Query", "text", queryText],
    ["Scanned", "number", (query) => scaled(query.rows_scanned)],
    ["Wire", "number", (query) => scaled(query.wire_bytes, "B")],
    ["Time", "number", (query) => duration(query.elapsed_ms)],
  ], [...queries.filter(isActive), ...ended], "No query has run yet."));
}

function drawNodes(status) {
  const perSecond = (column) => (node) => scaled(rate(status,
    (of) => of.nodes.find((other) => other.name === node.name)?.[column] ?? undefined));

  fill("nodes", table([
    ["Name", "", (node) => node.name],
    ["State", "", (node) => state(node.state)],
    ["Link", "", (node) => node.link ?? "–"],
    ["Rows", "number", (node) => scaled(node.row_count)],
    ["Stored", "number", (node) => scaled(node.bytes, "B")],
    ["Frames/s", "number", perSecond("frames_sent")],
    ["Resent/s", "number", perSecond("frames_resent")],
    ["Frames sent", "number", (node) => scaled(node.frames_sent)],
  ], status.nodes, "No node has joined yet."));
}

function placementChart(stored, { placement, migrations }) {
  const shares = placement.filter((share) => share.table_name === stored.name);
  const widest = Math.max(...shares.map((share) => share.of_mean), 1.25);
  const moving = migrations.find((migration) =>
    migration.table_name === stored.name && !["done", "failed"].includes(migration.state));
  const note = [
    stored.distribute_by ? `by ${stored.distribute_by}` : "round-robin",
    `skew ${(100 * stored.skew).toFixed(1)}%`,
    ...(moving ? [`moving ${scaled(moving.rows_copied)} of ${scaled(moving.row_count)}`] : []),
  ];
  const bar = (share) => styled(
    element("div", share.of_mean > HEAVY_OF_MEAN ? "bar heavy" : "bar"),
    "width", share.of_mean / widest);

  return element("div", "", element("h3", "", stored.name), element("p", "quiet", note.join(" · ")),
    element("div", "shares", ...shares.flatMap((share) => [
      element("span", "", share.node),
      element("div", "share", bar(share), styled(element("div", "mean"), "left", 1 / widest)),
      element("span", "number", scaled(share.row_count)),
    ])));
}

function drawPlacement(status) {
  const tables = [...status.tables].sort((left, right) => right.row_count - left.row_count);
  const which = tables.length > TABLES_SHOWN ? `, in the ${TABLES_SHOWN} largest tables` : "";

  fill("placement-note", tables.length ? `rows on each node${which}; the line is the mean` : "");
  fill("placement", ...(tables.length
    ? tables.slice(0, TABLES_SHOWN).map((stored) => placementChart(stored, status))
    : [element("p", "quiet", "There are no tables yet.")]));
}

function showHealth(className, text, isStale) {
  document.getElementById("health").className = `state ${className}`;
  document.body.classList.toggle("stale", isStale);
  fill("health", text);
}

async function ask(path) {
  // A page that was opened with a password in its address may not fetch by a relative one.
  const reply = await fetch(new URL(path, location.origin + location.pathname),
    { signal: AbortSignal.timeout(PATIENCE_MS) });
  return { ok: reply.ok, text: await reply.text() };
}

async function refresh() {
  const [health, answer] = await Promise.all([ask("health"), ask("status.json")]);
  showHealth(health.ok && answer.ok ? "up" : "down",
    !answer.ok ? answer.text : health.ok ? "healthy" : health.text, !answer.ok);
  if (!answer.ok) return;

  const status = JSON.parse(answer.text);
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  const uptime = duration(1000 * status.totals[0].uptime_seconds);

  status.nodes.sort((left, right) => byName(left.name, right.name));
  status.placement.sort((left, right) => byName(left.node, right.node));
  fill("about", `version ${status.version} · up ${uptime}`);
  for (const draw of [drawTiles, drawRates, drawQueries, drawNodes, drawPlacement]) draw(status);
  previous = status;
}

function poll() {
  refresh()
    .catch(() => showHealth("down", "the appliance does not answer", true))
    .finally(() => setTimeout(poll, POLL_MS));
}

poll();
