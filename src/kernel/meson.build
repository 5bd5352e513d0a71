sources += files('bytes.c', 'cast.c', 'copy.c', 'cpu.c', 'halve.c', 'kernels.c', 'windows_plain.c')

# Vector code is built apart with its own flags, and chosen at run time.
vector_sets = {}
if x86
  avx2 = ['-mavx2', '-mbmi2', '-mfma', '-mf16c', '-msse4.2']
  vector_sets = {
    'avx2': [files('bytes_avx2.c', 'kernels_avx2.c', 'windows_avx2.c', 'windows_fma.c'), avx2],
    'avx512': [files('kernels_avx512.c', 'windows_avx512.c'),
               avx2 + ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl']]}
endif

vector_code = []
foreach name, set : vector_sets
  vector_code += static_library(name, set[0], c_args: strict + set[1], pic: true,
                                include_directories: includes, dependencies: [mpi, sleef],
                                gnu_symbol_visibility: 'hidden')
endforeach
