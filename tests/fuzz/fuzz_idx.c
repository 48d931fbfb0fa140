/* The IDX reader. One byte chooses the options, and one gives the size of the file of labels, which
 * comes before that of images. */
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (size < 2 || size < (size_t)2 + bytes[1] || memmem(bytes, size, "HDF", 3))
        return 0;
    const unsigned switches = bytes[0];
    const memory_file labels = create_file(bytes + 2, bytes[1]);
    const memory_file images = create_file(bytes + 2 + bytes[1], size - 2 - bytes[1]);
    check_load(
        &(sgmc_data_request){.path = images.path,
                             .labels = labels.path,
                             .target_rule = switches & 1 ? SGMC_TARGET_BINARY : SGMC_TARGET_GUESS,
                             .drop_missing = switches & 2,
                             .categorical = switches & 4 ? "2" : NULL,
                             .drop = switches & 8 ? "1" : NULL});
    close(labels.descriptor);
    close(images.descriptor);
    return 0;
}
