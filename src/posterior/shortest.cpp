#include "posterior/shortest.h"

#include <charconv>

char *sgmc_shortest_double(char *text, double value) {
    return std::to_chars(text, text + SGMC_SHORTEST_ROOM, value).ptr;
}

char *sgmc_shortest_float(char *text, float value) {
    return std::to_chars(text, text + SGMC_SHORTEST_ROOM, value).ptr;
}
