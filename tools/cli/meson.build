cli_sources = files(
  'appliance.c',
  'backlog.c',
  'backslash.c',
  'cluster.c',
  'cluster_folder.c',
  'cluster_process.c',
  'collect.c',
  'command.c',
  'ctl.c',
  'ctl_placement.c',
  'daemon.c',
  'destination_embedded.c',
  'destination_remote.c',
  'display.c',
  'excerpt.c',
  'gen.c',
  'interrupt.c',
  'layout_csv.c',
  'layout_json.c',
  'layout_table.c',
  'load.c',
  'load_options.c',
  'lookout.c',
  'node.c',
  'options.c',
  'printer.c',
  'progress.c',
  'prompt.c',
  'remote.c',
  'replay.c',
  'runner_embedded.c',
  'runner_remote.c',
  'script.c',
  'shell.c',
  'sql.c',
)

cli_libraries = [core, dependency('libpq'), dependency('libedit')]
cli_sources += replay_sources
cli = declare_dependency(
  link_with: static_library('cli', cli_sources, dependencies: cli_libraries),
  dependencies: cli_libraries)
cli_main = files('main.c')
