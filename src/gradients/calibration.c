/* One pass in training mode, as PyTorch's update_bn makes, but pooling the batches exactly. */
#include "gradients/calibration.h"

#include "gradients/shuffle.h"

/* These give a mean to 0.7% of an sd; every row of a tall table would cost more than training. */
enum { MOST_ROWS = 20000 };

struct sgmc_calibration {
    const sgmc_problem *problem;
    sgmc_pass *pass;
    sgmc_training *training;
    size_t *rows;      /* [batch] */
    float *parameters; /* [size] */
};

sgmc_calibration *sgmc_calibration_create(const sgmc_problem *problem, sgmc_pass *pass,
                                          sgmc_training *training, sgmc_pool *pool) {
    sgmc_calibration *c = SGMC_TAKE(pool, sgmc_calibration, 1);
    if (c)
        *c = (sgmc_calibration){problem, pass, training, SGMC_TAKE(pool, size_t, problem->batch),
                                SGMC_TAKE(pool, float, problem->size)};
    return c;
}

void sgmc_calibration_run(sgmc_calibration *c, float *parameters) {
    const sgmc_data *data = c->problem->data;
    const size_t total = SGMC_MIN(data->rows, MOST_ROWS);
    const size_t batches = (total + c->problem->batch - 1) / c->problem->batch;
    /* Shuffled, since a batch of a sorted file would be normalised by the wrong statistics. */
    sgmc_shuffle shuffle = sgmc_shuffle_create(data->rows);
    sgmc_random random;
    sgmc_random_start(&random, 0);
    for (size_t batch = 0, done = 0; batch < batches; batch++) {
        const size_t count = (batch + 1) * total / batches - done;
        sgmc_shuffle_take(&shuffle, &random, count, c->rows);
        sgmc_pass_load_batch(c->pass, count, c->rows, 0);
        sgmc_training_measure(c->training, done, parameters);
        done += count;
    }
}

void sgmc_calibration_settle(sgmc_calibration *c, double *mean) {
    const sgmc_network *net = c->problem->model->network;
    for (size_t i = 0; i < net->noise; i++)
        c->parameters[i] = (float)mean[i];
    sgmc_calibration_run(c, c->parameters);
    for (const sgmc_layer *layer = net->layers; layer->norm; layer++)
        for (size_t i = SGMC_NORM_MEANS * layer->out; i < SGMC_NORM_BLOCKS * layer->out; i++)
            mean[layer->norm + i] = c->parameters[layer->norm + i];
}
