#include "data/number.h"

#include <fast_float/fast_float.h>

bool sgmc_number_parse(const char *text, size_t length, char mark, double *value) {
    const fast_float::parse_options options{fast_float::chars_format::general, mark};
    const auto result = fast_float::from_chars_advanced(text, text + length, *value, options);
    // Newer versions flag overflow and underflow, but still give the infinity or the zero.
    return result.ec != std::errc::invalid_argument && result.ptr == text + length;
}
