#include "posterior/evidence.h"

#include "models/layout.h"

#include <math.h>
#include <string.h>

enum { WINDOW_BYTES = 16 << 20, STRETCH = 25 };

typedef struct {
    sgmc_reader *reader;
    sgmc_evidence *evidence;
    sgmc_pool *pool;
    size_t length;   /* of a series: chains times draws */
    size_t capacity; /* of the window, in series */
    double *window, *asked;
    size_t *movement; /* [chains] how many of a network's series vary in each */
    sgmc_diagnostics *diagnostics;
} survey;

static sgmc_status read_one(survey *work, sgmc_series which, size_t index, double *values,
                            sgmc_error *error) {
    return sgmc_reader_get_series(work->reader, which, index, 1, values, error);
}

static void count_movement(survey *work, const double *values) {
    size_t draws = work->evidence->draws;
    for (size_t chain = 0; draws > 1 && chain < work->evidence->header->chains; chain++) {
        const double *series = values + chain * draws;
        work->movement[chain] += memcmp(series, series + 1, (draws - 1) * sizeof *series) != 0;
    }
}

/* Centres each draw on the chains' mean, and gives this stretch of draws a fixed scale. */
static void standardise(const survey *work, double *values, size_t first, size_t end) {
    const size_t draws = work->evidence->draws, chains = work->evidence->header->chains;
    double squares = 0;
    for (size_t draw = first; draw < end; draw++) {
        double mean = 0;
        for (size_t i = draw; i < work->length; i += draws)
            mean += values[i] / (double)chains;
        for (size_t i = draw; i < work->length; i += draws) {
            values[i] -= mean;
            squares += values[i] * values[i] / (double)(end - first);
        }
    }
    for (size_t draw = first; draw < end && squares > 0; draw++)
        for (size_t i = draw; i < work->length; i += draws)
            values[i] /= sqrt(squares);
}

/* Annealing moves and narrows every chain alike, which is no failure to mix. So mixing is judged by
 * where each chain stands among the others at the same draw. It overwrites `values`. */
static void allow_for_annealing(survey *work, double *values, sgmc_diagnosis *found) {
    for (size_t first = 0; first < work->evidence->draws; first += STRETCH)
        standardise(work, values, first, SGMC_MIN(first + STRETCH, work->evidence->draws));
    const sgmc_diagnosis standing = sgmc_diagnostics_run(work->diagnostics, values);
    found->split_r_hat = standing.split_r_hat;
    found->estimate.r_hat = standing.estimate.r_hat;
    found->estimate.ess_bulk = standing.estimate.ess_bulk;
    found->estimate.ess_tail = standing.estimate.ess_tail;
}

static sgmc_status diagnose_range(survey *work, sgmc_series which, size_t first, size_t count,
                                  sgmc_diagnosis *found, sgmc_error *error) {
    for (size_t done = 0; done < count; done += work->capacity) {
        size_t piece = SGMC_MIN(work->capacity, count - done);
        SGMC_TRY(
            sgmc_reader_get_series(work->reader, which, first + done, piece, work->window, error));
        for (size_t i = 0; i < piece; i++) {
            double *values = work->window + i * work->length;
            found[done + i] = sgmc_diagnostics_run(work->diagnostics, values);
            count_movement(work, values);
            if (work->evidence->coldest < work->evidence->hottest)
                allow_for_annealing(work, values, &found[done + i]);
        }
    }
    return SGMC_OK;
}

static bool is_listed(const sgmc_evidence *evidence, const sgmc_block *block) {
    return !evidence->network || block->rank == 0 || strcmp(block->name, "sigma") == 0;
}

static sgmc_status gather_blocks(survey *work, sgmc_error *error) {
    sgmc_evidence *evidence = work->evidence;
    const sgmc_layout *layout = &evidence->header->layout;
    size_t room = 2 * evidence->header->parts.length;
    for (size_t i = 0; i < layout->block_count; i++)
        room += is_listed(evidence, &layout->blocks[i]) ? layout->blocks[i].count : 0;
    if (!(evidence->parameters = SGMC_TAKE(work->pool, sgmc_diagnosis, room)))
        return SGMC_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < layout->block_count; i++) {
        const sgmc_block *block = &layout->blocks[i];
        if (!is_listed(evidence, block))
            continue;
        sgmc_diagnosis *found = evidence->parameters + evidence->parameter_count;
        SGMC_TRY(
            diagnose_range(work, SGMC_SERIES_PARAMETER, block->offset, block->count, found, error));
        for (size_t element = 0; element < block->count; element++)
            found[element].estimate.name = sgmc_element_name(block, element, work->pool);
        evidence->parameter_count += block->count;
    }
    return SGMC_OK;
}

static sgmc_status gather_digest(survey *work, sgmc_part_stat stat, const char *name,
                                 sgmc_error *error) {
    sgmc_evidence *evidence = work->evidence;
    size_t parts = evidence->header->parts.length;
    for (size_t part = 0; part < parts; part++) {
        sgmc_diagnosis *found = &evidence->parameters[evidence->parameter_count];
        SGMC_TRY(diagnose_range(work, SGMC_SERIES_PART_STAT, stat * parts + part, 1, found, error));
        found->estimate.name = sgmc_pool_format(work->pool, "%s[%s]", name, evidence->parts[part]);
        evidence->parameter_count += !found->absent;
    }
    return SGMC_OK;
}

static sgmc_status gather_network(survey *work, sgmc_error *error) {
    sgmc_evidence *evidence = work->evidence;
    const sgmc_run_header *header = evidence->header;
    SGMC_TRY(gather_digest(work, SGMC_PART_RMS, "rms", error));
    SGMC_TRY(gather_digest(work, SGMC_PART_PRIOR_SD, "prior_sd", error));
    /* Sampled prior scales move even when the weights do not, so the probes decide if they can. */
    if (header->probe_count)
        memset(work->movement, 0, header->chains * sizeof *work->movement);
    SGMC_TRY(
        diagnose_range(work, SGMC_SERIES_PROBE, 0, header->probe_count, evidence->probes, error));
    bool watched = evidence->draws > 1 && (header->probe_count || evidence->parameter_count);
    for (size_t chain = header->chains; watched && chain-- > 0;)
        if (!work->movement[chain])
            evidence->still_chain = chain + 1;
    return SGMC_OK;
}

/* The mean of the window's first series, leaving out NaNs, which it overwrites. */
static sgmc_measurement measure(survey *work) {
    double *values = work->window, sum = 0, count = 0;
    for (size_t i = 0; i < work->length; i++) {
        sum += isnan(values[i]) ? 0 : values[i];
        count += !isnan(values[i]);
    }
    double mean = sum / count;
    if (!isfinite(mean))
        return (sgmc_measurement){mean, 0};
    for (size_t i = 0; i < work->length; i++)
        values[i] = isnan(values[i]) ? mean : values[i];
    sgmc_estimate found = sgmc_diagnostics_run(work->diagnostics, values).estimate;
    double error = found.sd == 0 ? 0 : found.mcse_mean;
    return (sgmc_measurement){mean, error * (double)work->length / count};
}

static sgmc_status gather_temperature(survey *work, sgmc_part_stat stat, sgmc_measurement *ratios,
                                      sgmc_error *error) {
    size_t parts = work->evidence->header->parts.length;
    for (size_t part = 0; part < parts; part++) {
        SGMC_TRY(read_one(work, SGMC_SERIES_PART_STAT, stat * parts + part, work->window, error));
        for (size_t i = 0; i < work->length; i++)
            work->window[i] = work->asked[i] > 0 ? work->window[i] / work->asked[i] : NAN;
        ratios[part] = measure(work);
    }
    return SGMC_OK;
}

static sgmc_status gather_stats(survey *work, sgmc_error *error) {
    sgmc_evidence *evidence = work->evidence;
    SGMC_TRY(read_one(work, SGMC_SERIES_STAT, SGMC_STAT_DIVERGENT, work->window, error));
    evidence->divergent = measure(work).value;
    SGMC_TRY(read_one(work, SGMC_SERIES_STAT, SGMC_STAT_PROBE_NOISE, work->window, error));
    evidence->probe_noise = measure(work).value;
    SGMC_TRY(read_one(work, SGMC_SERIES_STAT, SGMC_STAT_TEMPERATURE, work->asked, error));
    evidence->coldest = evidence->hottest = NAN;
    for (size_t i = 0; i < work->length; i++) {
        evidence->coldest = fmin(evidence->coldest, work->asked[i]);
        evidence->hottest = fmax(evidence->hottest, work->asked[i]);
    }
    SGMC_TRY(gather_temperature(work, SGMC_PART_KINETIC, evidence->kinetic, error));
    return gather_temperature(work, SGMC_PART_CONFIGURATIONAL, evidence->configurational, error);
}

static void add_chain(sgmc_measurement *pooled, size_t count, const double *values,
                      const double *errors) {
    for (size_t i = 0; i < count; i++) {
        pooled[i].value += values[i];
        pooled[i].error = hypot(pooled[i].error, errors[i]);
    }
}

static void divide(sgmc_measurement *pooled, size_t count, double chains) {
    for (size_t i = 0; i < count; i++)
        pooled[i] = (sgmc_measurement){pooled[i].value / chains, pooled[i].error / chains};
}

/* Finished chains are equally long, so they weigh the same. */
static sgmc_status gather_stein(survey *work, sgmc_error *error) {
    sgmc_evidence *evidence = work->evidence;
    size_t count = evidence->header->direction_count;
    double *stein = SGMC_TAKE(work->pool, double, SGMC_STEIN_COUNT *count);
    if (!stein)
        return SGMC_OUT_OF_MEMORY(error);
    for (size_t chain = 0; count && chain < evidence->header->chains; chain++) {
        sgmc_chain_report report;
        SGMC_TRY(sgmc_reader_get_report(work->reader, chain, &report, error));
        if (!report.moment_count)
            continue;
        SGMC_TRY(sgmc_reader_get_array(work->reader, chain, SGMC_CHAIN_STEIN, 0, stein, error));
        add_chain(evidence->gradient, count, stein + SGMC_STEIN_GRADIENT * count,
                  stein + SGMC_STEIN_GRADIENT_ERROR * count);
        add_chain(evidence->spread, count, stein + SGMC_STEIN_SPREAD * count,
                  stein + SGMC_STEIN_SPREAD_ERROR * count);
        evidence->stein_chains++;
    }
    divide(evidence->gradient, count, (double)evidence->stein_chains);
    divide(evidence->spread, count, (double)evidence->stein_chains);
    return SGMC_OK;
}

/* A chain that found no noise has no shape to add. */
static sgmc_status gather_noise(survey *work, sgmc_error *error) {
    double squares = 0, measured = 0, anisotropy = 0, inverse_index = 0, shaped = 0;
    for (size_t chain = 0; chain < work->evidence->header->chains; chain++) {
        sgmc_chain_report report;
        SGMC_TRY(sgmc_reader_get_report(work->reader, chain, &report, error));
        if (!report.moment_count)
            continue;
        squares += report.noise_sd * report.noise_sd;
        measured++;
        if (!isfinite(report.noise_anisotropy + report.noise_tail_index))
            continue;
        anisotropy += report.noise_anisotropy;
        inverse_index += 1 / report.noise_tail_index;
        shaped++;
    }
    const double index = shaped / inverse_index;
    work->evidence->noise =
        (sgmc_gradient_noise){sqrt(squares / measured), anisotropy / shaped, index > 2 ? 2 : index};
    return SGMC_OK;
}

static bool take_memory(survey *work) {
    sgmc_evidence *evidence = work->evidence;
    const sgmc_run_header *header = evidence->header;
    sgmc_pool *pool = work->pool;
    size_t parts = header->parts.length;
    size_t widest = SGMC_MAX(header->layout.size, header->probe_count);
    work->capacity = SGMC_MIN(WINDOW_BYTES / sizeof(double) / (work->length + 1) + 1, widest);
    work->window = SGMC_TAKE(pool, double, work->capacity * work->length);
    work->asked = SGMC_TAKE(pool, double, work->length);
    work->movement = SGMC_TAKE(pool, size_t, header->chains);
    work->diagnostics = sgmc_diagnostics_create(header->chains, evidence->draws, pool);
    evidence->probes = SGMC_TAKE(pool, sgmc_diagnosis, header->probe_count);
    evidence->kinetic = SGMC_TAKE(pool, sgmc_measurement, parts);
    evidence->configurational = SGMC_TAKE(pool, sgmc_measurement, parts);
    evidence->gradient = SGMC_TAKE(pool, sgmc_measurement, header->direction_count);
    evidence->spread = SGMC_TAKE(pool, sgmc_measurement, header->direction_count);
    evidence->parts = SGMC_TAKE(pool, const char *, parts);
    for (size_t part = 0; !pool->failed && part < parts; part++)
        evidence->parts[part] = sgmc_axis_label(&header->parts, part, pool);
    return !pool->failed;
}

sgmc_status sgmc_evidence_gather(sgmc_reader *reader, sgmc_pool *pool, sgmc_evidence *evidence,
                                 sgmc_error *error) {
    const sgmc_run_header *header = sgmc_reader_header(reader);
    *evidence = (sgmc_evidence){
        .header = header,
        .draws = sgmc_reader_draw_count(reader),
        .finished = sgmc_reader_finished(reader),
        .network = header->layout.element == SGMC_FLOAT || header->claim == SGMC_CLAIM_PREDICTIONS,
    };
    survey work = {.reader = reader,
                   .evidence = evidence,
                   .pool = pool,
                   .length = header->chains * evidence->draws};
    if (work.length > UINT32_MAX)
        return SGMC_FAIL(error, SGMC_BAD_DATA,
                         "the run has %zu draws, and a summary takes at most %u; thin the chains",
                         work.length, UINT32_MAX);
    if (!take_memory(&work))
        return SGMC_OUT_OF_MEMORY(error);
    SGMC_TRY(gather_stats(&work, error));
    SGMC_TRY(gather_blocks(&work, error));
    if (evidence->network)
        SGMC_TRY(gather_network(&work, error));
    SGMC_TRY(gather_noise(&work, error));
    SGMC_TRY(gather_stein(&work, error));
    return pool->failed ? SGMC_OUT_OF_MEMORY(error) : SGMC_OK;
}
