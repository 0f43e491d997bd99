cli_sources = files(
  'command.c',
  'display.c',
  'layout_csv.c',
  'layout_json.c',
  'layout_table.c',
  'options.c',
  'printer.c',
  'progress.c',
  'remote.c',
)

cli_libraries = [core, dependency('libpq'), dependency('libedit')]
cli = declare_dependency(
  link_with: static_library('cli', cli_sources, dependencies: cli_libraries),
  dependencies: cli_libraries)
cli_main = files('main.c')
