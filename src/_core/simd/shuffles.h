/* Looking up bytes in tables of sixteen, for the bins of cells. */
#pragma once
#include <stddef.h>
#include "bytes.h"

/* Write sixteen lanes from 0 to 255 as bytes, rounded down. */
OP void store_bytes(unsigned char *target, lanes a) {
#if defined(__AVX512F__)
    _mm_storeu_si128((__m128i *)target, _mm512_cvtepi32_epi8(_mm512_cvttps_epi32(a.p[0])));
#elif defined(__AVX2__)
    __m256i words = _mm256_packs_epi32(_mm256_cvttps_epi32(a.p[0]), _mm256_cvttps_epi32(a.p[1]));
    words = _mm256_permute4x64_epi64(words, 0xd8);
    _mm_storeu_si128((__m128i *)target, _mm_packus_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1)));
#elif defined(X86)
    __m128i first = _mm_packs_epi32(_mm_cvttps_epi32(a.p[0]), _mm_cvttps_epi32(a.p[1]));
    __m128i second = _mm_packs_epi32(_mm_cvttps_epi32(a.p[2]), _mm_cvttps_epi32(a.p[3]));
    _mm_storeu_si128((__m128i *)target, _mm_packus_epi16(first, second));
#else
    uint16x8_t first = vmovn_high_u32(vmovn_u32(vcvtq_u32_f32(a.p[0])), vcvtq_u32_f32(a.p[1]));
    uint16x8_t second = vmovn_high_u32(vmovn_u32(vcvtq_u32_f32(a.p[2])), vcvtq_u32_f32(a.p[3]));
    vst1q_u8(target, vmovn_high_u16(vmovn_u16(first), second));
#endif
}

/* The byte shuffle came after SSE2, so the baseline cannot inline it, and must first ask `runs_shuffles`. */
#if !defined(X86) || defined(__AVX2__) || (defined(_MSC_VER) && !defined(__clang__))
#define SHUFFLING OP
#define SHUFFLING_INLINE OP
#else
#include <tmmintrin.h>
#define SHUFFLING static inline __attribute__((target("ssse3")))
#define SHUFFLING_INLINE SHUFFLING __attribute__((always_inline))
#endif

/* `look_up` takes each byte's low nibble to one table and its high nibble to the table 64 bytes on,
   and adds the two. Every sixteen bytes have tables of their own. All sums saturate. */
#ifdef X86
#define add_bytes INT(adds_epu8)
#define no_bytes() INT(set1_epi8)(0)
#define add_first_half(sums, a) INT(adds_epu16)(sums, INT(unpacklo_epi8)(a, no_bytes()))
#define add_second_half(sums, a) INT(adds_epu16)(sums, INT(unpackhi_epi8)(a, no_bytes()))
SHUFFLING_INLINE bytes look_up(const unsigned char *numbers, const unsigned char *tables) {
    bytes both = bytes_load(numbers), nibble = INT(set1_epi8)(15);
    return add_bytes(INT(shuffle_epi8)(bytes_load(tables), bytes_and(both, nibble)),
                     INT(shuffle_epi8)(bytes_load(tables + 64), bytes_and(INT(srli_epi16)(both, 4), nibble)));
}

/* The sums of a block lie in two registers, for its cases 0 to 7 and 8 to 15, and each sixteen bytes of
   those hold a part of them. This adds up the parts for two blocks, and compares. */
OP unsigned sums_at_most(const bytes *sums, int limit) {
#if defined(__AVX512F__)
#define ADD_PARTS(a, b) _mm512_adds_epu16(_mm512_shuffle_i64x2(a, b, 0x88), _mm512_shuffle_i64x2(a, b, 0xdd))
    bytes first = ADD_PARTS(sums[0], sums[1]), second = ADD_PARTS(sums[2], sums[3]);
    return _mm512_cmple_epu16_mask(ADD_PARTS(first, second), _mm512_set1_epi16((short)limit));
#else
#define AT_MOST(a) INT(cmpeq_epi16)(INT(subs_epu16)(a, INT(set1_epi16)((short)limit)), no_bytes())
#ifdef __AVX2__
#define ADD_PARTS(a, b) _mm256_adds_epu16(_mm256_permute2x128_si256(a, b, 0x20), _mm256_permute2x128_si256(a, b, 0x31))
    bytes first = ADD_PARTS(sums[0], sums[2]), second = ADD_PARTS(sums[1], sums[3]);
    return (unsigned)_mm256_movemask_epi8(_mm256_packs_epi16(AT_MOST(first), AT_MOST(second)));
#else
    return _mm_movemask_epi8(_mm_packs_epi16(AT_MOST(sums[0]), AT_MOST(sums[1])))
        | (unsigned)_mm_movemask_epi8(_mm_packs_epi16(AT_MOST(sums[2]), AT_MOST(sums[3]))) << 16;
#endif
#endif
}

#else
typedef uint8x16_t bytes;
#define add_bytes vqaddq_u8
#define no_bytes() vdupq_n_u8(0)
#define add_words(sums, a) vreinterpretq_u8_u16(vqaddq_u16(vreinterpretq_u16_u8(sums), a))
#define add_first_half(sums, a) add_words(sums, vmovl_u8(vget_low_u8(a)))
#define add_second_half(sums, a) add_words(sums, vmovl_high_u8(a))
OP bytes look_up(const unsigned char *numbers, const unsigned char *tables) {
    bytes both = vld1q_u8(numbers);
    return add_bytes(vqtbl1q_u8(vld1q_u8(tables), vandq_u8(both, vdupq_n_u8(15))),
                     vqtbl1q_u8(vld1q_u8(tables + 64), vshrq_n_u8(both, 4)));
}

OP unsigned sums_at_most(const bytes *sums, int limit) {
    static const uint16_t BITS[8] = {1, 2, 4, 8, 16, 32, 64, 128};
    unsigned mask = 0;
    for (int i = 0; i < 4; i++) {
        uint16x8_t inside = vcleq_u16(vreinterpretq_u16_u8(sums[i]), vdupq_n_u16(limit));
        mask |= (unsigned)vaddvq_u16(vandq_u16(inside, vld1q_u16(BITS))) << 8 * i;
    }
    return mask;
}
#endif

/* The bin numbers of the next leaves most often follow those of this one. */
enum { READ_AHEAD = 2048 };

SHUFFLING_INLINE unsigned sift_by_steps(
    const unsigned char *block, int block_size, int count, const int *offsets, const unsigned char *tables,
    int steps, int limit, unsigned *restrict masks
) {
    unsigned any = 0;
    for (; count > 0; count -= 32, block += 2 * block_size) {
        const unsigned char *blocks[2] = {block, count > 16 ? block + block_size : block};
        bytes sums[4] = {no_bytes(), no_bytes(), no_bytes(), no_bytes()};
        for (int step = 0; step < steps; step += 2)
            for (int i = 0; i < 2; i++) {
                const unsigned char *numbers = blocks[i] + offsets[step], *table = tables + 128 * step;
                const unsigned char *more = step + 1 < steps ? blocks[i] + offsets[step + 1] : NULL;
                prefetch(numbers + READ_AHEAD);
                if (step + 1 < steps) prefetch(more + READ_AHEAD);
                for (int at = 0; at < 64; at += sizeof(bytes)) {
                    bytes sum = look_up(numbers + at, table + at);
                    if (step + 1 < steps) sum = add_bytes(sum, look_up(more + at, table + 128 + at));
                    sums[2 * i] = add_first_half(sums[2 * i], sum);
                    sums[2 * i + 1] = add_second_half(sums[2 * i + 1], sum);
                }
            }
        any |= *masks++ = sums_at_most(sums, limit) & ~0u >> (count < 32 ? 32 - count : 0);
    }
    return any;
}

/* Find those of `count` cases whose table entries sum to at most the limit. `masks` takes a bit for each
   case, and the result says whether any is set. The cases lie in blocks of sixteen. Each step reads 64
   bytes of a block at its offset, and has 128 bytes of tables. Two steps are added as bytes. */
SHUFFLING int bin_sums_at_most(
    const unsigned char *block, int block_size, int count, const int *offsets, const unsigned char *tables,
    int steps, int limit, unsigned *masks
) {
#define SIFT(steps) (sift_by_steps(block, block_size, count, offsets, tables, steps, limit, masks) != 0)
    /* The tables of a few steps stay in registers, if the compiler knows how many they are. */
    return steps == 1 ? SIFT(1) : steps == 2 ? SIFT(2) : steps == 3 ? SIFT(3) : steps == 4 ? SIFT(4) : SIFT(steps);
}
