/* A smooth, increasing map that carries a standard normal to a given density on the line. A target
 * that includes the map's Jacobian is exact whatever the map; a good map only makes it easy. */
#ifndef SGMC_GRADIENTS_WARP_H
#define SGMC_GRADIENTS_WARP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SGMC_WARP_CELLS = 256, SGMC_WARP_KNOTS = 640 };

/* A cubic Hermite spline, straight beyond its ends. Plain data. */
typedef struct {
    size_t count;
    struct {
        double u, x, slope;
    } knots[SGMC_WARP_KNOTS];
    uint16_t guide[SGMC_WARP_CELLS]; /* a knot just below each cell of u, where a search starts */
} sgmc_warp;

typedef double sgmc_energy(void *context, double x);

/* Fits the density exp(-energy), working out from `start`, near its mode, where `scale` is a guess
 * at its width. False if the density does not fall off on both sides. */
bool sgmc_warp_fit(sgmc_warp *warp, sgmc_energy *energy, void *context, double start, double scale);

typedef struct {
    double x, slope, bend; /* the map, its derivative, and the derivative of that one's log */
} sgmc_warped;

sgmc_warped sgmc_warp_apply(const sgmc_warp *warp, double u);

#endif
