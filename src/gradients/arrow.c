#include "gradients/arrow.h"

#include <cblas.h>
#include <math.h>

static void take_border(const sgmc_arrow *a, const double *vector, double *border) {
    for (size_t b = 0; b < a->border; b++)
        border[b] = vector[sgmc_arrow_column(a, b)];
}

static void put_border(const sgmc_arrow *a, const double *border, double *vector) {
    for (size_t b = 0; b < a->border; b++)
        vector[sgmc_arrow_column(a, b)] = border[b];
}

/* to += sign ties from, or the same with their transpose. */
static void add_ties(const sgmc_arrow *a, CBLAS_TRANSPOSE transpose, double sign,
                     const double *from, double *to) {
    cblas_dgemv(CblasRowMajor, transpose, (int)a->levels, (int)a->border, sign, a->ties,
                (int)a->border, from, 1, 1, to, 1);
}

static void times_corner(const sgmc_arrow *a, CBLAS_TRANSPOSE transpose, double *border) {
    cblas_dtrmv(CblasColMajor, CblasUpper, transpose, CblasNonUnit, (int)a->border, a->corner,
                (int)a->border, border, 1);
}

void sgmc_arrow_add_product(const sgmc_arrow *a, const double *unit, const double *y,
                            double *theta) {
    double border[SGMC_MOST_BORDER];
    take_border(a, y, border);
    times_corner(a, CblasNoTrans, border);
    for (size_t b = 0; b < a->border; b++)
        theta[sgmc_arrow_column(a, b)] += border[b];
    for (size_t i = a->first; i < a->first + a->levels; i++)
        theta[i] += unit[i] * y[i];
    add_ties(a, CblasNoTrans, -1, border, theta + a->first);
}

void sgmc_arrow_reduce(const sgmc_arrow *a, const double *vector, double *border) {
    take_border(a, vector, border);
    add_ties(a, CblasTrans, -1, vector + a->first, border);
}

void sgmc_arrow_transpose(const sgmc_arrow *a, const double *unit, double *vector) {
    double border[SGMC_MOST_BORDER];
    sgmc_arrow_reduce(a, vector, border);
    times_corner(a, CblasTrans, border);
    put_border(a, border, vector);
    for (size_t i = a->first; i < a->first + a->levels; i++)
        vector[i] *= unit[i];
}

void sgmc_arrow_solve(const sgmc_arrow *a, const double *unit, double *vector) {
    double border[SGMC_MOST_BORDER];
    take_border(a, vector, border);
    add_ties(a, CblasNoTrans, 1, border, vector + a->first);
    for (size_t i = a->first; i < a->first + a->levels; i++)
        vector[i] /= unit[i];
    cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, (int)a->border, a->corner,
                (int)a->border, border, 1);
    put_border(a, border, vector);
}

double sgmc_arrow_sd(const sgmc_arrow *a, const double *unit, size_t coefficient) {
    const size_t level = coefficient - a->first;
    double border[SGMC_MOST_BORDER];
    for (size_t b = 0; b < a->border; b++)
        border[b] = level < a->levels ? a->ties[level * a->border + b]
                                      : sgmc_arrow_column(a, b) == coefficient;
    times_corner(a, CblasTrans, border);
    return hypot(level < a->levels ? unit[coefficient] : 0, cblas_dnrm2((int)a->border, border, 1));
}
