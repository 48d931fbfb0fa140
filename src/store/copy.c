#include "store/copy.h"

#include <string.h>

static void copy_bytes(sgmc_file *to, uint64_t target, sgmc_file *from, uint64_t source,
                       size_t bytes) {
    for (size_t done = 0; done < bytes && !to->disk.failure; done += SGMC_SCRATCH_BYTES) {
        const size_t piece = SGMC_MIN(SGMC_SCRATCH_BYTES, bytes - done);
        sgmc_disk_read(&from->disk, source + done, to->scratch, piece);
        sgmc_disk_write(&to->disk, target + done, to->scratch, piece);
    }
}

/* Chunks are cut to the number of planned draws, so the two files' tiles may cut a record at
 * different places. This copies what two of them have in common. */
static void copy_overlap(sgmc_file *to, const sgmc_tile *target, size_t to_chain, sgmc_file *from,
                         const sgmc_tile *source, size_t from_chain, size_t draws) {
    const size_t start = SGMC_MAX(target->offset, source->offset);
    const size_t end = SGMC_MIN(target->offset + target->bytes, source->offset + source->bytes);
    if (start >= end)
        return;
    const uint64_t write_at = target->addresses[to_chain] + (start - target->offset);
    const uint64_t read_at = source->addresses[from_chain] + (start - source->offset);
    const size_t bytes = end - start, widest = SGMC_MAX(target->stride, source->stride);
    const size_t most = SGMC_MAX(SGMC_SCRATCH_BYTES / widest, 1);
    for (size_t first = 0; first < draws && !to->disk.failure; first += most) {
        const size_t rows = SGMC_MIN(most, draws - first);
        const uint64_t there = write_at + first * target->stride;
        const uint64_t here = read_at + first * source->stride;
        if (rows == 1 || (bytes == target->stride && bytes == source->stride)) {
            copy_bytes(to, there, from, here, rows * bytes);
            continue;
        }
        const size_t span = (rows - 1) * target->stride + bytes;
        sgmc_disk_read(&from->disk, here, from->scratch, (rows - 1) * source->stride + bytes);
        sgmc_disk_read(&to->disk, there, to->scratch, span);
        for (size_t row = 0; row < rows; row++)
            memcpy((char *)to->scratch + row * target->stride,
                   (char *)from->scratch + row * source->stride, bytes);
        sgmc_disk_write(&to->disk, there, to->scratch, span);
    }
}

void sgmc_copy_chain(sgmc_file *to, size_t to_chain, sgmc_file *from, size_t from_chain,
                     size_t draws) {
    for (size_t i = 0; i < to->map.tile_count; i++)
        for (size_t j = 0; j < from->map.tile_count; j++)
            copy_overlap(to, &to->map.tiles[i], to_chain, from, &from->map.tiles[j], from_chain,
                         draws);
    for (sgmc_fixed fixed = 0; fixed < SGMC_FIXED_COUNT; fixed++) {
        const sgmc_variable *variable = &to->format.fixed[fixed];
        const size_t bytes = variable->count * variable->width;
        if (variable->per_chain)
            copy_bytes(to, to->map.fixed[fixed] + to_chain * bytes, from,
                       from->map.fixed[fixed] + from_chain * bytes, bytes);
    }
}

void sgmc_copy_inputs(sgmc_file *to, sgmc_file *from) {
    const sgmc_fixed fixed = SGMC_FIXED_INPUTS;
    copy_bytes(to, to->map.fixed[fixed], from, from->map.fixed[fixed],
               sgmc_format_bytes(&to->format.fixed[fixed]));
}
