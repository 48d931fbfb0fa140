/* How the library reports failure and passes on remarks. It never prints and never exits. */
#ifndef SGMC_STATUS_H
#define SGMC_STATUS_H

#ifdef __cplusplus
extern "C" {
#endif

/* The values are the command's exit codes. */
typedef enum {
    SGMC_OK = 0,
    SGMC_FAILED = 1, /* a chain diverged, or memory ran out */
    SGMC_BAD_OPTIONS = 64,
    SGMC_BAD_DATA = 65,
    SGMC_BAD_FILE = 74, /* a file could not be read or written */
    SGMC_STOPPED = 75,  /* the run stopped early, and can be resumed */
} sgmc_status;

/* Owned by the caller, and filled by a function that returns anything but SGMC_OK. */
typedef struct {
    char message[1024];
} sgmc_error;

/* Receives one-line remarks, such as the number of rows dropped. `note` may be null. */
typedef struct {
    void (*note)(void *context, const char *text);
    void *context;
} sgmc_listener;

const char *sgmc_version(void);

/* HDF5 can crash or spin on a damaged file. For a signal handler that wants to say so: the run file
 * that HDF5 is parsing on this thread, or null. `stretch` changes at least once a second of work.
 */
const char *sgmc_parsing(unsigned long *stretch);

#ifdef __cplusplus
}
#endif
#endif
