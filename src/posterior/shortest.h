/* The shortest text that reads back as the same number. */
#ifndef SGMC_POSTERIOR_SHORTEST_H
#define SGMC_POSTERIOR_SHORTEST_H

#ifdef __cplusplus
extern "C" {
#endif

enum { SGMC_SHORTEST_ROOM = 32 };

/* `text` has SGMC_SHORTEST_ROOM bytes. These return the end of what they wrote, unterminated. */
char *sgmc_shortest_double(char *text, double value);
char *sgmc_shortest_float(char *text, float value);

#ifdef __cplusplus
}
#endif
#endif
