#include "store/pointwise.h"

#include "core/memory.h"
#include "core/path.h"
#include "core/room.h"
#include "data/hdf5.h"

#include <errno.h>
#include <hdf5_hl.h>

enum { CHUNK_BYTES = 4 << 20, ROW_AXIS = 2 };

struct sgmc_pointwise {
    sgmc_replacement replacement;
    hid_t file, values, totals;
    hsize_t shape[3];       /* chains, draws, rows */
    size_t draws;           /* of all chains */
    size_t chunk_rows, put; /* a chunk holds every draw of that many rows */
    double *chunk, *sums;   /* [draws][chunk_rows] and [draws] */
    int64_t *numbers;       /* 0, 1, 2, ... for the longest axis, and one more */
    sgmc_pool pool;
};

static sgmc_status check(const sgmc_pointwise *self, bool succeeded, sgmc_error *error) {
    if (succeeded)
        return SGMC_OK;
    return sgmc_path_fail_write(self->replacement.target, errno ? errno : EIO, error);
}

/* Chains and draws count from 0, as in ArviZ, and rows from 1, as in error messages. */
static bool attach_coordinates(const sgmc_pointwise *self, hid_t group, hid_t variable, int axis) {
    const char *name = (const char *[]){"chain", "draw", "row"}[axis];
    H5LTmake_dataset(group, name, 1, &self->shape[axis], H5T_NATIVE_INT64,
                     self->numbers + (axis == ROW_AXIS));
    hid_t scale = H5Dopen2(group, name, H5P_DEFAULT);
    bool attached =
        H5DSset_scale(scale, name) >= 0 && H5DSattach_scale(variable, scale, (unsigned)axis) >= 0;
    return H5Dclose(scale) >= 0 && attached;
}

/* A group with one variable, over the first `rank` axes. Negative on failure. */
static hid_t create_variable(const sgmc_pointwise *self, const char *group_name, const char *name,
                             int rank, hid_t layout) {
    hid_t group = H5Gcreate2(self->file, group_name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(rank, self->shape, NULL);
    hid_t variable =
        H5Dcreate2(group, name, H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, layout, H5P_DEFAULT);
    bool complete = true;
    for (int axis = 0; complete && axis < rank; axis++)
        complete = attach_coordinates(self, group, variable, axis);
    H5Sclose(space);
    H5Gclose(group);
    if (!complete)
        H5Dclose(variable);
    return complete ? variable : H5I_INVALID_HID;
}

static bool create_file(sgmc_pointwise *self) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), layout = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_file_locking(access, false, true);
    H5Pset_chunk(layout, 3, (hsize_t[]){self->shape[0], self->shape[1], self->chunk_rows});
    self->file = H5Fcreate(self->replacement.draft, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    self->totals = create_variable(self, "posterior", "log_lik", 2, H5P_DEFAULT);
    self->values = create_variable(self, "log_likelihood", "y", 3, layout);
    H5Pclose(layout);
    H5Pclose(access);
    return self->totals >= 0 && self->values >= 0;
}

sgmc_status sgmc_pointwise_create(const char *path, size_t chains, size_t draws, size_t rows,
                                  sgmc_pointwise **pointwise, sgmc_error *error) {
    sgmc_hdf5_setup();
    sgmc_pool pool = {0};
    sgmc_pointwise *self = *pointwise = SGMC_TAKE(&pool, sgmc_pointwise, 1);
    if (!self)
        return SGMC_OUT_OF_MEMORY(error);
    *self = (sgmc_pointwise){.shape = {chains, draws, rows}, .draws = chains * draws, .pool = pool};
    self->file = self->values = self->totals = H5I_INVALID_HID;
    /* Chunks of even size waste no space at the end; an odd width spreads over the cache's sets. */
    size_t chunks = self->draws * rows * sizeof(double) / CHUNK_BYTES + 1;
    self->chunk_rows = SGMC_MIN((rows + chunks - 1) / chunks | 1, rows);
    size_t longest = SGMC_MAX(self->draws, rows);
    self->chunk = SGMC_TAKE(&self->pool, double, (self->draws * self->chunk_rows));
    self->sums = SGMC_TAKE(&self->pool, double, self->draws);
    self->numbers = SGMC_TAKE(&self->pool, int64_t, longest + 1);
    if (self->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    for (size_t i = 0; i <= longest; i++)
        self->numbers[i] = (int64_t)i;
    SGMC_TRY(sgmc_replacement_begin(&self->replacement, path, error));
    SGMC_TRY(sgmc_room_for_results(self->replacement.draft, (double)self->draws * (double)rows,
                                   sizeof(double), error));
    errno = 0;
    return check(self, create_file(self), error);
}

sgmc_status sgmc_pointwise_put_row(sgmc_pointwise *self, const double *values, double weight,
                                   sgmc_error *error) {
    size_t place = self->put++ % self->chunk_rows;
    for (size_t draw = 0; draw < self->draws; draw++) {
        double value = weight > 0 ? weight * values[draw] : 0;
        self->chunk[draw * self->chunk_rows + place] = value;
        self->sums[draw] += value;
    }
    if (place + 1 < self->chunk_rows && self->put < self->shape[ROW_AXIS])
        return SGMC_OK;
    hsize_t corner[3] = {0, 0, self->put - 1 - place};
    size_t bytes = self->draws * self->chunk_rows * sizeof(double);
    errno = 0;
    return check(
        self, H5Dwrite_chunk(self->values, H5P_DEFAULT, 0, corner, bytes, self->chunk) >= 0, error);
}

static bool close_file(sgmc_pointwise *self) {
    bool closed = H5Dclose(self->values) >= 0;
    closed &= H5Dclose(self->totals) >= 0;
    closed &= H5Fclose(self->file) >= 0;
    self->file = H5I_INVALID_HID;
    return closed;
}

sgmc_status sgmc_pointwise_commit(sgmc_pointwise *self, sgmc_error *error) {
    errno = 0;
    bool written =
        H5Dwrite(self->totals, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, self->sums) >= 0;
    SGMC_TRY(check(self, close_file(self) && written, error));
    return sgmc_replacement_commit(&self->replacement, error);
}

void sgmc_pointwise_destroy(sgmc_pointwise *self) {
    if (!self)
        return;
    if (self->file >= 0)
        close_file(self);
    sgmc_replacement_abandon(&self->replacement);
    sgmc_pool_release(&self->pool);
}
