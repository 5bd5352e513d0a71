cli_sources = files(
  'arguments.c', 'console.c', 'fields.c', 'help.c', 'info.c', 'launcher.c', 'main.c', 'plan.c',
  'progress.c', 'run.c', 'summary.c', 'version.c',
  'report/chart.c', 'report/file.c', 'report/markup.c', 'report/page.c', 'report/png.c',
  'report/previews.c', 'report/ranks.c')
cli_sources += files('events.c', 'session/objects.c', 'session/session.c')
cli_sources += files('differences.c', 'listing.c', 'report/axis.c', 'report/graph.c')

install_man('slabmill.1')
install_data('slabmill.bash', rename: 'slabmill',
             install_dir: get_option('datadir') / 'bash-completion' / 'completions')
