# The libraries that sgmc is built on, gathered in the target sgmc_dependencies.

find_package(PkgConfig REQUIRED)
find_package(MPI REQUIRED COMPONENTS C)
find_package(HDF5 REQUIRED COMPONENTS C HL)
find_package(ZLIB REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(DEPS REQUIRED IMPORTED_TARGET openblas jansson libxxhash)
find_library(SLEEF_LIBRARY sleef REQUIRED)
find_library(LBFGS_LIBRARY lbfgs REQUIRED)
find_path(FAST_FLOAT_INCLUDE fast_float/fast_float.h REQUIRED)
# Debian ships LAPACKE apart from OpenBLAS; conda-forge's OpenBLAS contains it.
find_library(LAPACKE_LIBRARY NAMES lapacke openblas REQUIRED)

set(plain_libraries ${HDF5_HL_LIBRARIES} ${HDF5_LIBRARIES} ${LAPACKE_LIBRARY} ${SLEEF_LIBRARY}
  ${LBFGS_LIBRARY} ${CMAKE_DL_LIBS} m)
add_library(sgmc_dependencies INTERFACE)
target_include_directories(sgmc_dependencies INTERFACE include src)
target_include_directories(sgmc_dependencies SYSTEM INTERFACE
  ${HDF5_INCLUDE_DIRS} ${FAST_FLOAT_INCLUDE})
target_link_libraries(sgmc_dependencies INTERFACE
  MPI::MPI_C ZLIB::ZLIB PkgConfig::DEPS Threads::Threads ${plain_libraries})
