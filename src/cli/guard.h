/* HDF5 trusts a file's structure, and can crash or spin for ever on a damaged one. This turns both
 * into the error that other damage gives. A fault anywhere else takes its usual course. */
#ifndef SGMC_CLI_GUARD_H
#define SGMC_CLI_GUARD_H

void cli_guard_parsing(void);

#endif
