# libsgmc, static and shared, and the command.

# The vector kernels: one set of sources, compiled once for each instruction set.
set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
endif()
set(flags_avx2 -mavx2 -mfma)
set(flags_avx512 -mavx2 -mfma -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512)
if(SGMC_EMULATE_AVX512) # for `tests/toolchain wide`
  set(flags_avx512 ${flags_avx2} -Wno-psabi -include ${PROJECT_SOURCE_DIR}/tests/support/wide.h)
  set_source_files_properties(src/kernels/kernels.c
    PROPERTIES COMPILE_OPTIONS "-D__builtin_cpu_supports(feature)=1")
endif()
file(GLOB vector_sources CONFIGURE_DEPENDS src/kernels/vector/*.c)
foreach(set IN LISTS instruction_sets)
  add_library(kernels_${set} OBJECT ${vector_sources})
  target_compile_definitions(kernels_${set} PRIVATE SGMC_INSTRUCTION_SET=${set})
  target_compile_options(kernels_${set} PRIVATE ${flags_${set}} -ffp-contract=fast)
  target_link_libraries(kernels_${set} PRIVATE sgmc_dependencies)
  list(APPEND objects $<TARGET_OBJECTS:kernels_${set}>)
endforeach()

file(GLOB library_sources CONFIGURE_DEPENDS src/*/*.c src/*/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "src/cli/[^/]*$")
add_library(sgmc_objects OBJECT ${library_sources})
target_link_libraries(sgmc_objects PRIVATE sgmc_dependencies)
list(APPEND objects $<TARGET_OBJECTS:sgmc_objects>)

add_library(sgmc_static STATIC ${objects})
add_library(sgmc_shared SHARED ${objects})
set_target_properties(sgmc_static sgmc_shared PROPERTIES OUTPUT_NAME sgmc)
target_link_libraries(sgmc_static PUBLIC $<BUILD_INTERFACE:sgmc_dependencies>)
target_link_libraries(sgmc_shared PRIVATE sgmc_dependencies)
target_include_directories(sgmc_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

set_target_properties(sgmc_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# The shared library exports the functions that the public headers name. Each is written as a
# pattern, since some linkers refuse a plain name that has no symbol, as an inline function has not.
file(GLOB public_headers CONFIGURE_DEPENDS include/sgmc/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${public_headers})
foreach(header IN LISTS public_headers)
  file(READ ${header} text)
  string(REGEX MATCHALL "sgmc_[a-z0-9_]+\\(" names "${text}")
  list(TRANSFORM names REPLACE "^s(.*)\\($" "[s]\\1")
  list(APPEND exported ${names})
endforeach()
set(exports ${PROJECT_BINARY_DIR}/exports.map)
file(CONFIGURE OUTPUT ${exports} CONTENT "{ global: @exported@; local: *; };\n" @ONLY)
target_link_options(sgmc_shared PRIVATE LINKER:--version-script=${exports})
set_target_properties(sgmc_shared PROPERTIES LINK_DEPENDS ${exports})

file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(sgmc ${command_sources})
target_link_libraries(sgmc PRIVATE sgmc_static)
