/* Searches over sixteen bytes at a time. In HTML the next match is seldom further, and a call to memchr costs more
 * than the search. Each returns `end` for no match, and reads nothing from `end` on. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#define LOAD(at) _mm_loadu_si128((const __m128i *) (at))
#define EQUAL(block, value) _mm_cmpeq_epi8(block, _mm_set1_epi8((char) (value)))
#endif

static inline const uint8_t *find_byte(const uint8_t *at, const uint8_t *end, uint8_t wanted) {
#ifdef __SSE2__
    if (end - at >= 32) {
        unsigned found = _mm_movemask_epi8(EQUAL(LOAD(at), wanted));
        found |= (unsigned) _mm_movemask_epi8(EQUAL(LOAD(at + 16), wanted)) << 16;
        if (found) return at + __builtin_ctz(found);
        at += 32;
    }
#endif
    at = memchr(at, wanted, end - at);
    return at ? at : end;
}

/* Past spaces, tabs and line ends. */
static inline const uint8_t *skip_spaces(const uint8_t *at, const uint8_t *end) {
#ifdef __SSE2__
    for (; end - at >= 16; at += 16) {
        __m128i block = LOAD(at);
        __m128i blanks = _mm_or_si128(EQUAL(block, ' '), EQUAL(block, '\t'));
        __m128i ends = _mm_or_si128(EQUAL(block, '\n'), EQUAL(block, '\r'));
        unsigned others = 0xFFFF ^ _mm_movemask_epi8(_mm_or_si128(blanks, ends));
        if (others) return at + __builtin_ctz(others);
    }
#endif
    while (at < end && (*at == ' ' || *at == '\t' || *at == '\n' || *at == '\r')) at++;
    return at;
}

/* Past ASCII. */
static inline const uint8_t *skip_ascii(const uint8_t *at, const uint8_t *end) {
#ifdef __SSE2__
    for (; end - at >= 64; at += 64) {
        __m128i low = _mm_or_si128(LOAD(at), LOAD(at + 16)), high = _mm_or_si128(LOAD(at + 32), LOAD(at + 48));
        if (_mm_movemask_epi8(_mm_or_si128(low, high))) break;
    }
#endif
    for (uint64_t word; end - at >= 8; at += 8) {
        memcpy(&word, at, 8);
        if (word & 0x8080808080808080u) break;
    }
    while (at < end && *at < 0x80) at++;
    return at;
}

/* Copy up to the next `wanted`, and return how much. `out` has room for all of the input. */
static inline size_t copy_until(uint8_t *out, const uint8_t *start, const uint8_t *end, uint8_t wanted) {
    const uint8_t *at = start;
#ifdef __SSE2__
    for (; end - at >= 64; at += 64, out += 64) {
        uint64_t found = 0;
        for (int offset = 0; offset < 64; offset += 16) {
            __m128i block = LOAD(at + offset);
            _mm_storeu_si128((__m128i *) (out + offset), block);
            found |= (uint64_t) _mm_movemask_epi8(EQUAL(block, wanted)) << offset;
        }
        if (found) return at - start + __builtin_ctzll(found);
    }
#endif
    const uint8_t *stop = find_byte(at, end, wanted);
    memcpy(out, at, stop - at);
    return stop - start;
}

/* Copy words of printable ASCII, and single spaces between them, up to a `<` or `&`. It starts and ends on a word.
 * `out` has room for all of the input, and the input ends in a NUL at `end`. */
static inline size_t copy_words(uint8_t *out, const uint8_t *start, const uint8_t *end) {
    const uint8_t *at = start;
#ifdef __SSE2__
    for (; end - at >= 17; at += 16, out += 16) {
        __m128i block = LOAD(at);
        _mm_storeu_si128((__m128i *) out, block);
        __m128i marks = _mm_or_si128(_mm_or_si128(EQUAL(block, '<'), EQUAL(block, '&')), EQUAL(block, 127));
        __m128i doubled = _mm_and_si128(EQUAL(block, ' '), EQUAL(LOAD(at + 1), ' '));
        __m128i unusual = _mm_cmplt_epi8(block, _mm_set1_epi8(' ')); /* signed, so bytes from 128 too */
        unsigned stops = _mm_movemask_epi8(_mm_or_si128(_mm_or_si128(marks, doubled), unusual));
        if (stops) {
            at += __builtin_ctz(stops);
            return at - start - (at[-1] == ' ');
        }
    }
#endif
    while (*at >= ' ' && *at < 127 && *at != '<' && *at != '&' && !(at[0] == ' ' && at[1] == ' ')) *out++ = *at++;
    return at - start - (at[-1] == ' ');
}

/* The first place where `needle`, of at least one byte, lies whole before `end`. */
static inline const uint8_t *find_bytes(const uint8_t *at, const uint8_t *end, const uint8_t *needle, ptrdiff_t size) {
#ifdef __SSE2__
    for (; end - at >= size + 32; at += 32) {
        __m128i low = _mm_and_si128(EQUAL(LOAD(at), needle[0]), EQUAL(LOAD(at + size - 1), needle[size - 1]));
        __m128i high = _mm_and_si128(EQUAL(LOAD(at + 16), needle[0]), EQUAL(LOAD(at + size + 15), needle[size - 1]));
        unsigned found = _mm_movemask_epi8(low) | (unsigned) _mm_movemask_epi8(high) << 16;
        for (; found; found &= found - 1)
            if (!memcmp(at + __builtin_ctz(found), needle, size)) return at + __builtin_ctz(found);
    }
#endif
    for (; end - (at = find_byte(at, end, needle[0])) >= size; at++)
        if (!memcmp(at, needle, size)) return at;
    return end;
}

/* How many of the first `length` bytes are equal. */
static inline size_t common_start(const uint8_t *first, const uint8_t *second, size_t length) {
    size_t at = 0;
#ifdef __SSE2__
    for (; length - at >= 32; at += 32) {
        __m128i low = _mm_cmpeq_epi8(LOAD(first + at), LOAD(second + at));
        __m128i high = _mm_cmpeq_epi8(LOAD(first + at + 16), LOAD(second + at + 16));
        unsigned unequal = ~(_mm_movemask_epi8(low) | (unsigned) _mm_movemask_epi8(high) << 16);
        if (unequal) return at + __builtin_ctz(unequal);
    }
#endif
    while (at < length && first[at] == second[at]) at++;
    return at;
}
