# What `cmake --install` puts where. The installed tree may be moved as a whole.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# What a program needs beside libsgmc.a: as CMake takes it, and as linker flags.
set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER cxx_runtime INCLUDE REGEX "c\\+\\+")
foreach(library IN LISTS MPI_C_LIBRARIES ZLIB_LIBRARIES DEPS_LINK_LIBRARIES plain_libraries
    cxx_runtime ITEMS pthread)
  if(TARGET ${library})
    get_target_property(library ${library} LOCATION)
  endif()
  target_link_libraries(sgmc_static INTERFACE $<INSTALL_INTERFACE:${library}>)
  string(REGEX REPLACE "^([^/-])([^/]*)$" "-l\\1\\2" flag ${library})
  string(APPEND private_flags " ${flag}")
endforeach()

# Libraries from modules or a conda environment are then found without it.
set_target_properties(sgmc sgmc_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(sgmc_shared PROPERTIES EXPORT_NAME sgmc)
set_target_properties(sgmc_static PROPERTIES EXPORT_NAME static)
add_library(headers INTERFACE)
install(TARGETS sgmc)
install(TARGETS sgmc_shared sgmc_static headers EXPORT sgmc
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/sgmc TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sgmc)
install(EXPORT sgmc NAMESPACE sgmc:: FILE sgmcConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(sgmcConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/sgmcConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
file(RELATIVE_PATH prefix_to_lib ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH prefix_to_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/sgmc.pc.in sgmc.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/sgmc.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# These two come from running the command, which a cross build cannot do.
if(NOT CMAKE_CROSSCOMPILING)
  set(generate ${PROJECT_SOURCE_DIR}/cmake/manual/generate)
  file(GLOB generator CONFIGURE_DEPENDS cmake/manual/*)
  add_custom_command(OUTPUT sgmc.1 sgmc.bash DEPENDS sgmc ${generator} VERBATIM
    COMMAND ${generate} $<TARGET_FILE:sgmc> man sgmc.1
    COMMAND ${generate} $<TARGET_FILE:sgmc> bash sgmc.bash)
  add_custom_target(manual ALL DEPENDS sgmc.1 sgmc.bash)
  install(FILES ${PROJECT_BINARY_DIR}/sgmc.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${PROJECT_BINARY_DIR}/sgmc.bash RENAME sgmc
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

install(FILES README.md CHANGELOG.md TYPE DOC)
install(FILES LICENSE RENAME copyright TYPE DOC)
install(DIRECTORY docs TYPE DOC)
# The scripts that are left out work only in a checkout.
install(DIRECTORY analysis jobs DESTINATION ${CMAKE_INSTALL_DATADIR}/sgmc USE_SOURCE_PERMISSIONS
  REGEX "/(__pycache__|\\.[^/]*)$" EXCLUDE
  REGEX "/jobs/(build|install|quickstart|compare-methods|random-intercepts)$" EXCLUDE)
