/* Built for an interface that does not exist. */
#include <sgmc/plugin.h>

const sgmc_plugin sgmc_plugin_descriptor = {.abi = SGMC_PLUGIN_ABI + 98,
                                            .size = sizeof(sgmc_plugin)};
