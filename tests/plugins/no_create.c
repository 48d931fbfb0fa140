/* Its descriptor lacks a function that is required. */
#include <sgmc/plugin.h>

const sgmc_plugin sgmc_plugin_descriptor = {SGMC_PLUGIN_HEADER, .name = "empty"};
