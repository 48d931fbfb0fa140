/* Follows "Version 1 Data Object Header Prefix" of the HDF5 file format. A header is a list of
 * messages, and a continuation message says that the list goes on elsewhere in the file. */
#include "store/extents.h"

#include "core/memory.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

enum { DATASPACE = 0x01, CONTINUATION = 0x10 };
enum { MOST_STRETCHES = 64, MOST_MESSAGES = 1 << 16 };

typedef struct {
    uint8_t version, reserved;
    uint16_t message_count;
    uint32_t references, bytes, padding;
} header_prefix;

typedef struct {
    uint16_t type, bytes;
    uint8_t flags, reserved[3];
} message_prefix;

/* The body of a continuation message. */
typedef struct {
    uint64_t address, bytes;
} stretch;

/* A dataspace message of version 1, up to the length of its first axis. */
typedef struct {
    message_prefix prefix;
    uint8_t version, rank, flags, reserved[5];
    uint64_t extent;
} dataspace;

/* The address of the header's dataspace message, or 0. */
static uint64_t find_dataspace(sgmc_disk *disk, uint64_t header, dataspace *found) {
    header_prefix prefix = {0};
    sgmc_disk_read(disk, header, &prefix, sizeof prefix);
    stretch stretches[MOST_STRETCHES] = {{header + sizeof prefix, le32toh(prefix.bytes)}};
    size_t count = prefix.version == 1, seen = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t end = stretches[i].address + stretches[i].bytes;
        for (uint64_t at = stretches[i].address; at < end && seen++ < MOST_MESSAGES;) {
            message_prefix message = {0};
            sgmc_disk_read(disk, at, &message, sizeof message);
            if (le16toh(message.type) == DATASPACE) {
                sgmc_disk_read(disk, at, found, sizeof *found);
                return !disk->failure && found->version == 1 ? at : 0;
            }
            at += sizeof message;
            if (le16toh(message.type) == CONTINUATION && count < MOST_STRETCHES) {
                stretch next = {0};
                sgmc_disk_read(disk, at, &next, sizeof next);
                stretches[count++] = (stretch){le64toh(next.address), le64toh(next.bytes)};
            }
            at += le16toh(message.bytes);
        }
    }
    return 0;
}

/* Copies the dataspace message to `to`, leaves a continuation in its place, and returns its size.
 */
static size_t move_dataspace(sgmc_disk *disk, uint64_t header, uint64_t to) {
    dataspace space = {0};
    const uint64_t from = find_dataspace(disk, header, &space);
    const size_t bytes = sizeof space.prefix + le16toh(space.prefix.bytes);
    if (!from || bytes > SGMC_EXTENT_BYTES) {
        errno = ENOTSUP;
        sgmc_disk_fail(disk);
        return 0;
    }
    char message[SGMC_EXTENT_BYTES];
    sgmc_disk_read(disk, from, message, bytes);
    sgmc_disk_write(disk, to, message, bytes);
    const struct {
        message_prefix prefix;
        stretch rest;
    } pointer = {{.type = htole16(CONTINUATION), .bytes = space.prefix.bytes},
                 {htole64(to), htole64(bytes)}};
    sgmc_disk_write(disk, from, &pointer, sizeof pointer);
    header_prefix prefix = {0};
    sgmc_disk_read(disk, header, &prefix, sizeof prefix);
    prefix.message_count = htole16(le16toh(prefix.message_count) + 1);
    sgmc_disk_write(disk, header, &prefix, sizeof prefix);
    return bytes;
}

void sgmc_extents_gather(sgmc_disk *disk, const uint64_t *headers, size_t count, uint64_t room) {
    for (size_t i = 0; i < count; i++)
        room += move_dataspace(disk, headers[i], room);
}

uint64_t sgmc_extents_find(sgmc_disk *disk, uint64_t header) {
    dataspace space = {0};
    const uint64_t address = find_dataspace(disk, header, &space);
    return address && address % sizeof space.extent == 0 ? address + offsetof(dataspace, extent)
                                                         : 0;
}

void sgmc_extents_set(sgmc_disk *disk, const uint64_t *addresses, size_t count, uint64_t draws) {
    /* Aligned, so that the kernel's copy cannot stop at a page of the source either. */
    _Alignas(SGMC_PAGE_BYTES) char page[SGMC_PAGE_BYTES];
    const uint64_t extent = htole64(draws);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        const uint64_t start = addresses[first];
        while (end < count && addresses[end] > addresses[end - 1] &&
               addresses[end] / SGMC_PAGE_BYTES == start / SGMC_PAGE_BYTES)
            end++;
        const size_t bytes = addresses[end - 1] - start + sizeof extent;
        sgmc_disk_read(disk, start, page, bytes);
        for (size_t i = first; i < end; i++)
            memcpy(page + (addresses[i] - start), &extent, sizeof extent);
        sgmc_disk_write(disk, start, page, bytes);
    }
}
