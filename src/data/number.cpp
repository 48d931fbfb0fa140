#include "data/number.h"

#include <cmath>
#include <cstring>
#include <fast_float/fast_float.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

// Signs in data are as good as random, so they are applied without a branch.
static const double signs[] = {1, -1};

__attribute__((flatten)) bool sgmc_number_parse(const char *text, size_t length, char mark,
                                                double *value) {
    if (length == 0)
        return false;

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

namespace {

__attribute__((noinline)) const char *scan_any(const char *text, char mark, double *value) {
    const size_t length = strspn(text, "0123456789+-eE");
    const char *end = text + length;
    if (mark && *end == mark)
        end += 1 + strspn(end + 1, "0123456789+-eE");
    const bool read = sgmc_number_parse(text, size_t(end - text), mark, value);
    return read && std::isfinite(*value) ? end : nullptr;
}

#ifdef __SSE2__

// A loop over digits mispredicts about once a number, so these work on 32 bytes at a time.
enum { WINDOW = 32, HALF = 16, EXACT_DIGITS = 14 };

__m128i load(const char *text) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i *>(text));
}

uint64_t digit_bits(const char *text) {
    const __m128i lowered = _mm_add_epi8(load(text), _mm_set1_epi8(char(INT8_MIN - '0')));
    return uint64_t(_mm_movemask_epi8(_mm_cmplt_epi8(lowered, _mm_set1_epi8(INT8_MIN + 10))));
}

// The 16 bytes before `end` as four numbers of four digits. The last `fraction` bytes are taken as
// they lie, the rest of `digits` from one byte earlier, which closes the gap of the mark.
__m128i join_digits(const char *end, int digits, int fraction) {
    static const struct ramp {
        char bytes[4 * WINDOW] = {};
        constexpr ramp() {
            for (int i = 2 * WINDOW; i < 4 * WINDOW; i++)
                bytes[i] = 0x0F;
        }
    } masks;
    const char *none = masks.bytes + 2 * WINDOW - HALF;
    const __m128i late = load(none + fraction), early = _mm_xor_si128(late, load(none + digits));
    const __m128i ones = _mm_or_si128(_mm_and_si128(load(end - HALF), late),
                                      _mm_and_si128(load(end - HALF - 1), early));
    const __m128i pairs = _mm_srli_epi16(_mm_mullo_epi16(ones, _mm_set1_epi16(10 << 8 | 1)), 8);
    return _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
}

// False if the digits before `end` do not fit 64 bits.
bool read_mantissa(const char *end, int digits, int fraction, uint64_t *mantissa) {
    const __m128i high = digits <= EXACT_DIGITS
                             ? _mm_setzero_si128()
                             : join_digits(end - HALF, digits - HALF, fraction - HALF);
    const __m128i fours = _mm_packs_epi32(high, join_digits(end, digits, fraction));
    uint32_t eights[4];
    const __m128i joined = _mm_madd_epi16(fours, _mm_set1_epi32(1 << 16 | 10000));
    memcpy(eights, &joined, sizeof eights);
    const uint64_t shift = 100000000;
    *mantissa = (eights[1] * shift + eights[2]) * shift + eights[3];
    return eights[0] == 0 && eights[1] < 1000;
}

// Reads an exponent as printf and Fortran write it, with a sign and two digits.
bool read_exponent(const char *text, int *power) {
    const unsigned tens = unsigned(text[2] - '0'), ones = unsigned(text[3] - '0');
    *power = int(10 * tens + ones) * (',' - text[1]); // + and - lie either side of the comma
    return ((text[1] - '+') & ~2) == 0 && tens < 10 && ones < 10 && unsigned(text[4] - '0') >= 10;
}

const char *scan_number(const char *text, char mark, double *value) {
    using binary = fast_float::binary_format<double>;
    const int negative = text[0] == '-', sign = negative | (text[0] == '+');
    const uint64_t others = ~(digit_bits(text) | digit_bits(text + HALF) << HALF | sign);
    const int point = __builtin_ctzll(others);
    const bool pointed = mark && text[point] == mark;
    const int length = pointed ? __builtin_ctzll(others & (others - 1)) : point;
    const int digits = length - sign - pointed, fraction = length - point - pointed;
    const char *end = text + length;
    uint64_t mantissa = 0;
    int power = 0;
    if (digits == 0 || length >= WINDOW ||
        !read_mantissa(end, digits, pointed ? fraction : digits, &mantissa))
        return scan_any(text, mark, value);
    if (unsigned((*end | ' ') - 'd') < 2) { // d, e, D or E

        if (!read_exponent(end, &power))
            return scan_any(text, mark, value);
        end += 4;
    } else if (digits <= EXACT_DIGITS) { // both operands are exact, so the quotient is rounded once

        *value = signs[negative] * double(int64_t(mantissa)) / binary::exact_power_of_ten(fraction);
        return end;
    }
    const auto rounded = fast_float::compute_float<binary>(power - fraction, mantissa);
    if (rounded.power2 < 0)
        return scan_any(text, mark, value);
    double magnitude = 0;
    fast_float::to_float(false, rounded, magnitude);
    *value = signs[negative] * magnitude;
    return end;
}

#else

const char *scan_number(const char *text, char mark, double *value) {
    return scan_any(text, mark, value);
}

#endif

} // namespace

const char *sgmc_numbers_scan(const char *text, size_t count, char separator, char mark,
                              double *values) {
    for (const double *last = values + count - 1;; values++, text++) {
        while (*text == ' ')
            text++;
        text = scan_number(text, mark, values);
        if (!text || values == last)
            return text;
        if (*text != separator)
            return nullptr;
    }
}
