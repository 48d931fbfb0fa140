#include "store/pointwise.h"

#include "core/memory.h"
#include "core/path.h"
#include "core/room.h"
#include "store/netcdf.h"

#include <errno.h>

enum { CHUNK_BYTES = 4 << 20, ROW_AXIS = 2 };

struct sgmc_pointwise {
    sgmc_replacement replacement;
    hid_t file, values, totals;
    hsize_t shape[3];       /* chains, draws, rows */
    size_t draws;           /* of all chains */
    size_t chunk_rows, put; /* a chunk holds every draw of that many rows */
    double *chunk, *sums;   /* [draws][chunk_rows] and [draws] */
    sgmc_pool pool;
};

static sgmc_status check(const sgmc_pointwise *self, bool succeeded, sgmc_error *error) {
    if (succeeded)
        return SGMC_OK;
    return sgmc_path_fail_write(self->replacement.target, errno ? errno : EIO, error);
}

static bool create_file(sgmc_pointwise *self) {
    const sgmc_axis chain = {"chain", self->shape[0], NULL}, draw = {"draw", self->shape[1], NULL};
    const sgmc_axis row = {"row", self->shape[ROW_AXIS], NULL};
    const sgmc_variable totals = {"posterior", "log_lik", H5T_NATIVE_DOUBLE, .rank = 2,
                                  .axes = {chain, draw}};
    const sgmc_variable values = {"log_likelihood", "y", H5T_NATIVE_DOUBLE, .rank = 3,
                                  .axes = {chain, draw, row}};
    const hsize_t chunk[] = {chain.length, draw.length, self->chunk_rows};
    sgmc_netcdf netcdf = sgmc_netcdf_create(self->replacement.draft);
    self->file = netcdf.file;
    self->totals = sgmc_netcdf_define(&netcdf, &totals, (sgmc_storage){0});
    self->values = sgmc_netcdf_define(&netcdf, &values, (sgmc_storage){chunk, .blank = true});
    return !netcdf.failed;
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
    self->chunk = SGMC_TAKE(&self->pool, double, (self->draws * self->chunk_rows));
    self->sums = SGMC_TAKE(&self->pool, double, self->draws);
    if (self->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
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
