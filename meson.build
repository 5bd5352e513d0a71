project('slabmill', 'c',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=2'])

# pip shows only the end of this output, so all that is missing is named at once, with the remedy.
if get_option('python')
  stack = run_command('bash', '-c', 'source jobs/setup.sh && explain_missing', check: false)
  if stack.returncode() != 0
    error(stack.stderr().strip())
  endif
endif

cc = meson.get_compiler('c')

# Contraction is off because error-free sums and products rely on each rounding that is written.
add_project_arguments(
  '-D_GNU_SOURCE', '-DOMPI_SKIP_MPICXX', '-DSM_VERSION="@0@"'.format(meson.project_version()),
  '-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math',
  language: 'c')
x86 = host_machine.cpu_family() == 'x86_64'
add_project_arguments('-DSM_HAVE_X86=@0@'.format(x86.to_int()), language: 'c')
strict = ['-Wconversion', '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla',
          '-Wformat=2', '-Wundef']

mpi = dependency('mpi', language: 'c', include_type: 'system')

# A plain dependency('hdf5') can find the serial build, and conda-forge's 1.14 has no hdf5.pc.
hdf5 = dependency('hdf5-openmpi', 'hdf5', method: 'pkg-config', required: false,
                  include_type: 'system')
hdf5_dirs = []
if hdf5.found()
  foreach word : run_command('pkg-config', '--libs-only-L', hdf5.name(), check: true).stdout().split()
    hdf5_dirs += word.substring(2)
  endforeach
else
  hdf5 = cc.find_library('hdf5')
endif
if not cc.has_header_symbol('hdf5.h', 'H5Pset_fapl_mpio', dependencies: [hdf5, mpi])
  error('slabmill needs an HDF5 that was built with MPI (Debian: libhdf5-openmpi-dev)')
endif

blas = dependency('openblas', 'cblas', 'blas', include_type: 'system')
if cc.has_function('openblas_set_num_threads', dependencies: blas)
  add_project_arguments('-DSM_HAVE_OPENBLAS', language: 'c')
else
  warning('this BLAS is not OpenBLAS; if it is the reference BLAS, cov and corrcoef will be slow')
endif
lapack = cc.has_function('dsyevd_', dependencies: blas) ? blas : dependency('lapack')

sleef = dependency('sleef', include_type: 'system')

xxhash = dependency('libxxhash', version: '>= 0.8', include_type: 'system')

libraries = [mpi, sleef, xxhash, hdf5, cc.find_library('hdf5_hl', dirs: hdf5_dirs), blas, lapack,
             cc.find_library('bz2', has_headers: 'bzlib.h'), cc.find_library('m'),
             dependency('threads')]
foreach name : ['blosc', 'libzstd', 'liblz4', 'libdeflate', 'liblzf', 'liblzma', 'yaml-0.1', 'jansson']
  libraries += dependency(name, include_type: 'system')
endforeach

tiff = [dependency('libtiff-4', version: '>= 4.5', required: get_option('tiff'), include_type: 'system'),
        dependency('expat', required: get_option('tiff'), include_type: 'system')]
reads_tiff = tiff[0].found() and tiff[1].found()
if reads_tiff
  libraries += tiff
endif

# Debian's and conda-forge's HDF5 load libcurl and libcrypto themselves, so these add no start-up time.
object_stores = true
store_libraries = []
foreach needed : [['libcurl', '>= 7.68'], ['libcrypto', '>= 1.1'], ['expat', '>= 2']]
  store_libraries += dependency(needed[0], version: needed[1], include_type: 'system',
                                required: get_option('object_stores'))
  object_stores = object_stores and store_libraries[-1].found()
endforeach
if object_stores
  libraries += store_libraries
endif

includes = include_directories('include', 'src')
subdir('src')
subdir('configs')
subdir('jobs')
subdir('tests')
