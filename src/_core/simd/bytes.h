/* Sums over bytes, for the sketches of vectors and the letter counts of texts. */
#pragma once
#include "lanes.h"

/* `bytes` is one native register. `bytes_weigh` multiplies its unsigned bytes, each under 16, by
   signed ones and adds neighbours into 16 bits; eight such sums cannot overflow. */
#if defined(__AVX512F__)
typedef __m512i bytes;
#define INT(op) _mm512_##op
#define bytes_load _mm512_loadu_si512
#define bytes_and _mm512_and_si512
#define bytes_weigh _mm512_maddubs_epi16
OP __m128i fold(bytes a) {
    __m256i half = _mm256_add_epi32(_mm512_castsi512_si256(a), _mm512_extracti64x4_epi64(a, 1));
    return _mm_add_epi32(_mm256_castsi256_si128(half), _mm256_extracti128_si256(half, 1));
}
#elif defined(__AVX2__)
typedef __m256i bytes;
#define INT(op) _mm256_##op
#define bytes_load(p) _mm256_loadu_si256((const __m256i *)(p))
#define bytes_and _mm256_and_si256
#define bytes_weigh _mm256_maddubs_epi16
OP __m128i fold(bytes a) { return _mm_add_epi32(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1)); }
#elif defined(X86)
typedef __m128i bytes;
#define INT(op) _mm_##op
#define bytes_load(p) _mm_loadu_si128((const __m128i *)(p))
#define bytes_and _mm_and_si128
#define fold(a) (a)
OP bytes bytes_weigh(bytes a, bytes b) {
    bytes even = _mm_mullo_epi16(_mm_and_si128(a, _mm_set1_epi16(15)), _mm_srai_epi16(_mm_slli_epi16(b, 8), 8));
    return _mm_add_epi16(even, _mm_mullo_epi16(_mm_srli_epi16(a, 8), _mm_srai_epi16(b, 8)));
}
#endif

#ifdef X86
/* For each of four rows of `size` bytes, the sum of its nibbles times the query's numbers. A row comes
   in chunks of 64 bytes, whose low nibbles meet 64 of those numbers and whose high ones the next 64. */
OP void nibble_dots(const unsigned char *const *rows, int size, const signed char *query, int *dots) {
    enum { STEP = sizeof(bytes) };
    const bytes low = INT(set1_epi8)(15), ones = INT(set1_epi16)(1), zero = INT(set1_epi8)(0);
    bytes totals[4] = {zero, zero, zero, zero};
    for (int start = 0; start < size; start += 4 * STEP) {
        bytes sums[4] = {zero, zero, zero, zero};
        for (int at = start; at < start + 4 * STEP && at < size; at += STEP) {
            const signed char *numbers = query + at + (at & ~63);
            bytes first = bytes_load(numbers), second = bytes_load(numbers + 64);
            for (int row = 0; row < 4; row++) {
                bytes both = bytes_load(rows[row] + at);
                bytes high = bytes_and(INT(srli_epi16)(both, 4), low);
                bytes sum = INT(add_epi16)(bytes_weigh(bytes_and(both, low), first), bytes_weigh(high, second));
                sums[row] = INT(add_epi16)(sums[row], sum);
            }
        }
        for (int row = 0; row < 4; row++) totals[row] = INT(add_epi32)(totals[row], INT(madd_epi16)(sums[row], ones));
    }
    bytes a = INT(add_epi32)(INT(unpacklo_epi32)(totals[0], totals[1]), INT(unpackhi_epi32)(totals[0], totals[1]));
    bytes b = INT(add_epi32)(INT(unpacklo_epi32)(totals[2], totals[3]), INT(unpackhi_epi32)(totals[2], totals[3]));
    _mm_storeu_si128((__m128i *)dots, fold(INT(add_epi32)(INT(unpacklo_epi64)(a, b), INT(unpackhi_epi64)(a, b))));
}

/* The sum of the lesser of each pair among 32 bytes. */
OP int shared_count(const unsigned char *a, const unsigned char *b) {
    const __m128i *x = (const __m128i *)a, *y = (const __m128i *)b, zero = _mm_setzero_si128();
    __m128i sums = _mm_add_epi32(
        _mm_sad_epu8(_mm_min_epu8(_mm_loadu_si128(x), _mm_loadu_si128(y)), zero),
        _mm_sad_epu8(_mm_min_epu8(_mm_loadu_si128(x + 1), _mm_loadu_si128(y + 1)), zero));
    return _mm_cvtsi128_si32(_mm_add_epi32(sums, _mm_unpackhi_epi64(sums, sums)));
}

#else
OP void nibble_dots(const unsigned char *const *rows, int size, const signed char *query, int *dots) {
    int32x4_t totals[4] = {vdupq_n_s32(0), vdupq_n_s32(0), vdupq_n_s32(0), vdupq_n_s32(0)};
    for (int at = 0; at < size; at += 16) {
        const signed char *numbers = query + at + (at & ~63);
        int8x16_t first = vld1q_s8(numbers), second = vld1q_s8(numbers + 64);
        for (int row = 0; row < 4; row++) {
            uint8x16_t both = vld1q_u8(rows[row] + at);
            int8x16_t low = vreinterpretq_s8_u8(vandq_u8(both, vdupq_n_u8(15)));
            int8x16_t high = vreinterpretq_s8_u8(vshrq_n_u8(both, 4));
            int16x8_t sum = vmlal_high_s8(vmull_s8(vget_low_s8(low), vget_low_s8(first)), low, first);
            sum = vmlal_high_s8(vmlal_s8(sum, vget_low_s8(high), vget_low_s8(second)), high, second);
            totals[row] = vpadalq_s16(totals[row], sum);
        }
    }
    vst1q_s32(dots, vpaddq_s32(vpaddq_s32(totals[0], totals[1]), vpaddq_s32(totals[2], totals[3])));
}

OP int shared_count(const unsigned char *a, const unsigned char *b) {
    return vaddlvq_u8(vminq_u8(vld1q_u8(a), vld1q_u8(b))) + vaddlvq_u8(vminq_u8(vld1q_u8(a + 16), vld1q_u8(b + 16)));
}
#endif
