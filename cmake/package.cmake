# The Debian package that `cpack` makes in the build folder. Set CPACK_PACKAGE_CONTACT to name its
# maintainer.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "sgmc <sgmc@localhost>" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION
  "Samples regressions, neural networks, Gaussian processes and plug-in models, in
one process or under MPI, into an HDF5 file that survives a kill. This package
has the command, the libraries, the headers and the manual.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# dpkg-shlibdeps finds the libraries, but cannot know of mpirun, nor that ranks want an OpenBLAS
# which starts no threads.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "openmpi-bin, libopenblas0-serial")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | c-compiler, libc6-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libopenmpi-dev, pkg-config, python3-venv")
include(CPack)
