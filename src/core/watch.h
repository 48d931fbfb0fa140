/* Marks the stretches in which another library parses a file, for sgmc_parsing. */
#ifndef SGMC_CORE_WATCH_H
#define SGMC_CORE_WATCH_H

/* Begins a stretch on this thread, or with null ends it. A stretch is work of a second at most. */
void sgmc_watch(const char *path);
/* Begins the next stretch of the same file, if one is under way. */
void sgmc_watch_renew(void);

#endif
