/* Groups the cases of one kind of problem into a phrase that names the worst of them. */
#ifndef SGMC_POSTERIOR_CULPRITS_H
#define SGMC_POSTERIOR_CULPRITS_H

#include <stddef.h>

enum { SGMC_NAMED_CULPRITS = 3, SGMC_CULPRIT_ROOM = 160 };

/* Zero-initialise to start. */
typedef struct {
    size_t count;
    struct {
        double badness;
        char text[SGMC_CULPRIT_ROOM];
    } worst[SGMC_NAMED_CULPRITS];
    char phrase[(SGMC_NAMED_CULPRITS + 1) * SGMC_CULPRIT_ROOM];
} sgmc_culprits;

/* The case reads "NAME (DETAIL)", with the detail formatted. A very long name is cut short. */
void sgmc_culprits_add(sgmc_culprits *culprits, double badness, const char *name,
                       const char *detail, ...) __attribute__((format(printf, 4, 5)));

/* "a (1.3), b (1.2), c (1.1) and 5 more", held in `culprits`. */
const char *sgmc_culprits_phrase(sgmc_culprits *culprits);

#endif
