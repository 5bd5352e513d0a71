cmocka = dependency('cmocka', required: false, include_type: 'system')
if cmocka.found()
  foreach name : ['addresses', 'codecs', 'encoder', 'exact', 'job', 'kernels', 'paths', 'planner']
    test(name, executable('test_' + name, 'unit' / 'test_' + name + '.c', build_by_default: false,
                          dependencies: [internals, cmocka]))
  endforeach
endif

# For the test that holds the manual against the table of functions.
executable('list_functions', 'unit' / 'list_functions.c', dependencies: internals)
