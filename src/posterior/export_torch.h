/* One draw of a network as the state of a PyTorch nn.Sequential. */
#ifndef SGMC_POSTERIOR_EXPORT_TORCH_H
#define SGMC_POSTERIOR_EXPORT_TORCH_H

#include "posterior/output.h"

#include <sgmc/export.h>

/* The run is a network's. */
sgmc_status sgmc_export_torch(const sgmc_export_request *request, const sgmc_listener *listener,
                              sgmc_output *output, sgmc_error *error);

#endif
