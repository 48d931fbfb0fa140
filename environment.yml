# What builds, runs and tests sgmc without root: conda env create -f environment.yml
name: sgmc
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - make
  - cmake
  - pkg-config
  - openmpi=5
  - hdf5=2.*=nompi*
  - openblas
  - sleef
  - jansson
  - xxhash
  - fast_float
  - liblbfgs
  - zlib
  - check
  - python=3.12
  - pip
