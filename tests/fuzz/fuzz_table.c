/* The table reader. Two bytes choose the options, and the rest is the file. */
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const char *const targets[] = {"y", "last", "1", "y,x"};
    if (size < 2 || memmem(bytes, size, "HDF", 3))
        return 0;
    const memory_file file = create_file(bytes + 2, size - 2);
    const unsigned choices = bytes[0], switches = bytes[1];
    check_load(&(sgmc_data_request){.path = file.path,
                                    .target = targets[choices % 4],
                                    .header = (sgmc_header)(choices / 4 % 3),
                                    .target_rule = (sgmc_target_rule)(choices / 12 % 5),
                                    .several_targets = true,
                                    .drop_missing = switches & 1,
                                    .categorical = switches & 2 ? "2" : NULL,
                                    .drop = switches & 4 ? "g" : NULL,
                                    .weights = switches & 8 ? "w" : NULL,
                                    .features = switches & 16 ? "x" : NULL});
    close(file.descriptor);
    return 0;
}
