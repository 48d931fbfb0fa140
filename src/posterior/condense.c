#include "posterior/condense.h"

#include <math.h>

static const double TOLERANCE = 1e-6;

size_t sgmc_order_for_shift(double radius) {
    /* The first term left out is 2 (radius / 2)^n |Phi^(n)| / n!, and Cramer's inequality bounds
     * that derivative by 0.43 sqrt((n - 1)!). */
    size_t order = 1;
    for (double term = 0.43 * radius; term > TOLERANCE && order <= SGMC_MAX_ORDER; order++)
        term *= radius / 2 * sqrt((double)order) / (double)(order + 1);
    return order;
}

size_t sgmc_order_for_strip(double height) {
    double order = ceil(-log(TOLERANCE) / asinh(height));
    return order <= SGMC_MAX_ORDER ? (size_t)fmax(order, 1) : SGMC_MAX_ORDER + 1;
}

/* Turns the means of T_0, T_1, ... into the weights of the nodes, in place. */
static void weigh_nodes(const double *nodes, size_t order, double *moments, size_t stride) {
    double weights[SGMC_MAX_ORDER];
    for (size_t node = 0; node < order; node++) {
        double previous = 1, current = nodes[node], sum = moments[0];
        for (size_t degree = 1; degree < order; degree++) {
            sum += 2 * moments[degree * stride] * current;
            double next = 2 * nodes[node] * current - previous;
            previous = current;
            current = next;
        }
        weights[node] = sum / (double)order;
    }
    for (size_t node = 0; node < order; node++)
        moments[node * stride] = weights[node];
}

void sgmc_condense(const sgmc_kernels *kernels, const sgmc_chebyshev_axis axes[2], size_t count,
                   double *first_nodes, double *second_nodes, double *weights) {
    double nodes[2][SGMC_MAX_ORDER] = {{0}};
    for (int axis = 0; axis < 2; axis++)
        for (size_t i = 0; i < axes[axis].order; i++)
            nodes[axis][i] = cos(M_PI * ((double)i + 0.5) / (double)axes[axis].order);
    size_t height = axes[0].order, width = axes[1].order;
    kernels->mixture->chebyshev_means(axes, count, weights);
    for (size_t j = 0; j < width; j++)
        weigh_nodes(nodes[0], height, weights + j, width);
    for (size_t i = 0; i < height; i++) {
        weigh_nodes(nodes[1], width, weights + i * width, 1);
        for (size_t j = 0; j < width; j++) {
            first_nodes[i * width + j] = axes[0].center + axes[0].radius * nodes[0][i];
            second_nodes[i * width + j] = axes[1].center + axes[1].radius * nodes[1][j];
        }
    }
}
