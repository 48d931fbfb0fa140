# The Check suites, and the plug-ins and programs that the end-to-end tests use.

pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)
enable_testing()

add_plugins(test_plugins tests/plugins tests/plugins)
add_programs(test_programs tests/e2e tests)

file(GLOB support_sources CONFIGURE_DEPENDS tests/support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC tests)
target_link_libraries(test_support PUBLIC sgmc_static PkgConfig::CHECK)

# Each tests/FOLDER/test_NAME.c is the program and CTest entry FOLDER_NAME. It runs in the build
# folder, so it finds plugins/NAME.so and tests/plugins/NAME.so by those paths.
file(GLOB suites CONFIGURE_DEPENDS tests/*/test_*.c)
foreach(suite IN LISTS suites)
  string(REGEX REPLACE ".*/([^/]+)/test_([^/]+)\\.c$" "\\1_\\2" name ${suite})
  add_executable(${name} ${suite})
  target_link_libraries(${name} PRIVATE test_support)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
  add_dependencies(${name} example_plugins test_plugins)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# The benchmarks compile these themselves. This gives the linter their flags.
file(GLOB bench_sources CONFIGURE_DEPENDS tests/bench/*.c)
add_library(bench_sources OBJECT EXCLUDE_FROM_ALL ${bench_sources})
target_link_libraries(bench_sources PRIVATE sgmc_dependencies)
