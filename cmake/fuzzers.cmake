# With SGMC_FUZZ, each tests/fuzz/fuzz_NAME.c is the libFuzzer program fuzz/NAME. Without it they
# are only compiled, so that a change which breaks one is seen.

file(GLOB fuzzers CONFIGURE_DEPENDS tests/fuzz/fuzz_*.c)
foreach(fuzzer IN LISTS fuzzers)
  string(REGEX REPLACE ".*/fuzz_([^/]+)\\.c$" "\\1" name ${fuzzer})
  if(SGMC_FUZZ)
    add_executable(fuzz_${name} ${fuzzer})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    set_target_properties(fuzz_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY fuzz)
  else()
    add_library(fuzz_${name} OBJECT ${fuzzer})
  endif()
  target_include_directories(fuzz_${name} PRIVATE tests)
  target_link_libraries(fuzz_${name} PRIVATE sgmc_static)
endforeach()

# No fuzzer reaches the kernels, which would take most of the time to instrument.
if(SGMC_FUZZ)
  foreach(set IN LISTS instruction_sets)
    target_compile_options(kernels_${set} PRIVATE -fno-sanitize=all -g0)
  endforeach()
endif()
