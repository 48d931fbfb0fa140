set_target_properties(sgmc sgmc_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS sgmc sgmc_shared sgmc_static)
install(DIRECTORY include/sgmc TYPE INCLUDE)
