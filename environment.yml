# All that slabmill needs to build and run, without root:
#   micromamba create -f environment.yml && micromamba activate slabmill
name: slabmill
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - meson
  - ninja
  - pkg-config
  - openmpi=5
  - hdf5=*=mpi_openmpi*
  - openblas
  - blosc
  - zstd
  - lz4-c
  - libdeflate
  - liblzf
  - sleef
  - xxhash
  - libtiff
  - expat
  - libcurl
  - openssl
  - bzip2
  - liblzma-devel
  - yaml
  - jansson
  - cmocka
  - pip
