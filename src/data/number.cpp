#include "data/number.h"

#include <fast_float/fast_float.h>

__attribute__((flatten)) bool sgmc_number_parse(const char *text, size_t length, char mark,
                                                double *value) {
    if (length == 0)
        return false;
    // Signs in data are as good as random, so they are taken off without a branch.
    static const double signs[] = {1, -1};
    const size_t negative = text[0] == '-';
    const char *digits = text + negative, *end = text + length;
    if (digits == end || digits[0] == '-')
        return false;
    const fast_float::parse_options options{fast_float::chars_format::general, mark};
    double magnitude = 0;
    const auto result = fast_float::from_chars_advanced(digits, end, magnitude, options);
    *value = signs[negative] * magnitude;
    // Newer versions flag overflow and underflow, but still give the infinity or the zero.
    return result.ec != std::errc::invalid_argument && result.ptr == end;
}
