/* The table reader. Two bytes choose the options, and the rest is the file. */
#include "data/cell.h"
#include "data/number.h"
#include "fuzz/fuzz.h"

/* Whatever the scanner of usual rows takes for a number, the reader of single cells must too. */
static void check_number(const uint8_t *bytes, size_t size) {
    char line[3 * SGMC_NUMBER_PADDING];
    memset(line, '\n', sizeof line);
    const char *text =
        memcpy(line + SGMC_NUMBER_PADDING, bytes, SGMC_MIN(size, SGMC_NUMBER_PADDING));
    double fast = 0, careful = 0;
    const char *end = sgmc_numbers_scan(text, 1, ',', '.', &fast);
    if (!end)
        return;
    const sgmc_cell cell =
        sgmc_cell_trim((sgmc_cell){.text = text, .length = (uint32_t)(end - text)});
    REQUIRE(sgmc_cell_read(cell, '.', &careful) == SGMC_CELL_NUMBER);
    REQUIRE(same_bytes(&fast, &careful, sizeof fast));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const char *const targets[] = {"y", "last", "1", "y,x"};
    if (size < 2 || memmem(bytes, size, "HDF", 3))
        return 0;
    for (size_t i = 2; i < size; i++)
        if (bytes[i - 1] == ',' || bytes[i - 1] == '\n')
            check_number(bytes + i, size - i);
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
