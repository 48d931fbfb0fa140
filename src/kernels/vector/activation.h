/* The activation functions. */
#ifndef SGMC_KERNELS_VECTOR_ACTIVATION_H
#define SGMC_KERNELS_VECTOR_ACTIVATION_H

#include "kernels/layers.h"
#include "kernels/vector/vector.h"

/* f(x), and f'(x) in `slope`, which costs nothing if it is not read. Not for the identity. */
INLINE floats activation_of(sgmc_activation activation, floats x, floats *slope) {
    if (activation == SGMC_RELU) {
        *slope = choose(x > 0, splat(1), splat(0));
        return at_least(splat(0), x);
    }
    if (activation == SGMC_TANH) {
        const floats y = 1.0F - 2.0F / (exponential(x + x) + 1.0F);
        *slope = 1.0F - y * y;
        return y;
    }
    const floats gate = 1.0F / (1.0F + exponential(-x));
    *slope = gate + x * gate * (1.0F - gate);
    return x * gate;
}

#endif
