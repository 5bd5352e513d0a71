sources = []
foreach layer : ['base', 'storage', 'kernel', 'codec', 'comm', 'format', 'numeric', 'job', 'labels',
                 'catalog', 'graph', 'script', 'plan', 'exec', 'context', 'journal', 'publish',
                 'run']
  subdir(layer)
endforeach
subdir('cli')

# The program and the tests link the code itself. The shared library exports only the public API.
core = static_library('core', sources, c_args: strict, pic: true, link_whole: vector_code,
                      include_directories: includes, dependencies: libraries,
                      gnu_symbol_visibility: 'hidden')
internals = declare_dependency(link_with: core, include_directories: includes,
                               dependencies: libraries)

library = shared_library('slabmill', link_whole: core, dependencies: libraries,
                         version: meson.project_version(), install: true)
install_headers('../include/slabmill.h')
install_data('job/job.schema.json', install_dir: get_option('datadir') / 'slabmill')
import('pkgconfig').generate(
  name: 'slabmill', libraries: ['-L${libdir}', '-lslabmill'],
  description: 'Slice, join, rechunk and reduce large arrays on MPI ranks')

executable('slabmill', cli_sources, c_args: strict, dependencies: internals, install: true,
           install_tag: 'bin')
if get_option('python')
  subdir('python')
endif
