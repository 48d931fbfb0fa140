#include "models/prior.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *skip_blanks(const char *text) {
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* Whether `text` is `name` with `count` finite arguments. */
static bool matches(const char *text, const char *name, int count, double arguments[3]) {
    text = skip_blanks(text);
    if (strncasecmp(text, name, strlen(name)) != 0)
        return false;
    text = skip_blanks(text + strlen(name));
    for (int i = 0; i < count; i++) {
        if (*text != (i ? ',' : '('))
            return false;
        char *end = NULL;
        arguments[i] = strtod(text + 1, &end);
        if (end == text + 1 || !isfinite(arguments[i]))
            return false;
        text = skip_blanks(end);
    }
    return count ? *text == ')' && !*skip_blanks(text + 1) : !*text;
}

sgmc_status sgmc_prior_parse(const char *option, const char *text, bool positive, sgmc_prior *prior,
                             sgmc_error *error) {
    double a[3] = {0};
    if (!text)
        return SGMC_OK;
    if (matches(text, "flat", 0, a))
        *prior = (sgmc_prior){SGMC_FLAT, 1, 0, 1};
    else if (matches(text, "normal", 2, a))
        *prior = (sgmc_prior){SGMC_NORMAL, 1, a[0], a[1]};
    else if (matches(text, "student_t", 3, a))
        *prior = (sgmc_prior){SGMC_STUDENT, a[0], a[1], a[2]};
    else if (matches(text, "cauchy", 2, a))
        *prior = (sgmc_prior){SGMC_STUDENT, 1, a[0], a[1]};
    else if (matches(text, "laplace", 2, a))
        *prior = (sgmc_prior){SGMC_LAPLACE, 1, a[0], a[1]};
    else if (positive && matches(text, "exponential", 1, a))
        *prior = (sgmc_prior){SGMC_LAPLACE, 1, 0, 1 / a[0]};
    else
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--%s cannot be '%s'; write flat, normal(m,s), student_t(df,m,s), "
                         "cauchy(m,s)%s or laplace(m,s)",
                         option, text, positive ? ", exponential(rate)" : "");
    if (!(prior->df > 0 && prior->scale > 0 && isfinite(prior->scale)))
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--%s '%s': a scale, rate or df must be above zero", option, text);
    return SGMC_OK;
}

bool sgmc_prior_parse_dirichlet(const char *text, double *concentration) {
    double a[3] = {1};
    const bool known = matches(text, "flat", 0, a) || matches(text, "dirichlet", 1, a);
    *concentration = a[0];
    return known;
}

sgmc_prior sgmc_prior_rescale(sgmc_prior prior, double shift, double factor) {
    prior.location = (prior.location - shift) * factor;
    prior.scale *= fabs(factor);
    return prior;
}

double sgmc_prior_energy(const sgmc_prior *prior, double x, double *slope) {
    double z = (x - prior->location) / prior->scale;
    switch (prior->kind) {
    case SGMC_NORMAL:
        *slope = z / prior->scale;
        return 0.5 * z * z;
    case SGMC_STUDENT:
        *slope = (prior->df + 1) * z / ((prior->df + z * z) * prior->scale);
        return 0.5 * (prior->df + 1) * log1p(z * z / prior->df);
    case SGMC_LAPLACE:
        *slope = copysign(1 / prior->scale, z);
        return fabs(z);
    default:
        *slope = 0;
        return 0;
    }
}

double sgmc_prior_precision(const sgmc_prior *prior, double x) {
    double z = (x - prior->location) / prior->scale, base = 1 / (prior->scale * prior->scale);
    switch (prior->kind) {
    case SGMC_NORMAL:
        return base;
    case SGMC_STUDENT:
        return base * (prior->df + 1) / (prior->df + 1 + z * z);
    case SGMC_LAPLACE:
        return base / sqrt(4 + z * z);
    default:
        return 0;
    }
}
