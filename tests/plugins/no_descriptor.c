/* Its descriptor has the wrong name. */
#include <sgmc/plugin.h>

const sgmc_plugin descriptor = {SGMC_PLUGIN_HEADER};
