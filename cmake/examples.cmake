# Plug-ins and programs, built as a user's would be: on the public headers alone.

# Builds each FOLDER/NAME.c as OUTPUT/NAME.so. The target ALL_TARGET makes them all.
function(add_plugins all_target folder output)
  add_custom_target(${all_target})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    set(target ${all_target}_${name})
    add_library(${target} MODULE ${source})
    target_include_directories(${target} PRIVATE include)
    target_link_libraries(${target} PRIVATE m)
    set_target_properties(${target} PROPERTIES
      PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${output})
    add_dependencies(${all_target} ${target})
  endforeach()
endfunction()

# Builds each FOLDER/NAME.c as OUTPUT/NAME, with the shared library and MPI.
function(add_programs all_target folder output)
  add_custom_target(${all_target})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    set(target ${all_target}_${name})
    add_executable(${target} ${source})
    target_link_libraries(${target} PRIVATE sgmc_shared MPI::MPI_C ${CMAKE_DL_LIBS} m)
    set_target_properties(${target} PROPERTIES
      OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${output})
    add_dependencies(${all_target} ${target})
  endforeach()
endfunction()

add_plugins(example_plugins jobs/plugins plugins)
add_programs(example_programs jobs/programs programs)
