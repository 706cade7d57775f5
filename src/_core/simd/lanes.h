/* Sixteen float32 lanes, held in as many native registers ("parts") as that takes.
   A mask has one bit per lane. min and max return their second operand when the first is NaN. */
#pragma once
#include <math.h>
#include <string.h>

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#define OP static __forceinline
OP int first_lane(unsigned mask) {
    unsigned long lane;
    _BitScanForward(&lane, mask);
    return (int)lane;
}
#ifdef __AVX2__
#define count_lanes(mask) ((int)__popcnt(mask))
#else
/* MSVC emits POPCNT wherever it is asked to, though Arm and the first x86-64 processors lack it. */
OP int count_lanes(unsigned mask) {
    mask -= mask >> 1 & 0x55555555;
    mask = (mask & 0x33333333) + (mask >> 2 & 0x33333333);
    return (int)(((mask + (mask >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24);
}
#endif
#ifdef _M_ARM64
#define prefetch __prefetch
#else
#define prefetch(p) _mm_prefetch((const char *)(p), _MM_HINT_T0)
#endif
#else
#define OP static inline __attribute__((always_inline))
#define first_lane __builtin_ctz
#define count_lanes __builtin_popcount
#define prefetch __builtin_prefetch
#endif

#if defined(__AVX512F__)
#include <immintrin.h>
#define WIDTH 16
#define X86(op) _mm512_##op##_ps
typedef __m512 part;
#define part_fma X86(fmadd)
#define part_least X86(reduce_min)
#define part_capped(a, cap) _mm512_range_ps(a, cap, 10)
#define part_le(a, b) _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ)
#define part_any(p, bits) _mm512_test_epi32_mask(_mm512_loadu_si512(p), _mm512_set1_epi32(bits))
#define part_pick(mask, a, b) _mm512_mask_blend_ps((__mmask16)(mask), b, a)
#define part_shift(before, a) \
    _mm512_castsi512_ps(_mm512_alignr_epi32(_mm512_castps_si512(a), _mm512_castps_si512(before), 15))

#elif defined(__AVX2__)
#include <immintrin.h>
#define WIDTH 8
#define X86(op) _mm256_##op##_ps
typedef __m256 part;
#define part_fma X86(fmadd)
#define part_le(a, b) _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LE_OQ))
OP part part_clear(__m256i a, __m256i b) {
    return _mm256_castsi256_ps(_mm256_cmpeq_epi32(_mm256_and_si256(a, b), _mm256_setzero_si256()));
}
#define part_any(p, bits) \
    (255 ^ _mm256_movemask_ps(part_clear(_mm256_loadu_si256((const void *)(p)), _mm256_set1_epi32(bits))))
#define part_pick(mask, a, b) \
    _mm256_blendv_ps(a, b, part_clear(_mm256_set1_epi32(mask), _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128)))
#define part_shift(before, a) \
    _mm256_permutevar8x32_ps(_mm256_blend_ps(a, before, 128), _mm256_setr_epi32(7, 0, 1, 2, 3, 4, 5, 6))
OP float part_least(part a) {
    a = _mm256_min_ps(a, _mm256_permute2f128_ps(a, a, 1));
    a = _mm256_min_ps(a, _mm256_permute_ps(a, 0x4e));
    return _mm256_cvtss_f32(_mm256_min_ps(a, _mm256_permute_ps(a, 0xb1)));
}

#elif defined(__SSE2__) || defined(_M_X64)
#include <emmintrin.h>
#define WIDTH 4
#define X86(op) _mm_##op##_ps
typedef __m128 part;
#define part_fma(a, b, c) _mm_add_ps(_mm_mul_ps(a, b), c)
#define part_le(a, b) _mm_movemask_ps(_mm_cmple_ps(a, b))
OP part part_clear(__m128i a, __m128i b) {
    return _mm_castsi128_ps(_mm_cmpeq_epi32(_mm_and_si128(a, b), _mm_setzero_si128()));
}
#define part_any(p, bits) \
    (15 ^ _mm_movemask_ps(part_clear(_mm_loadu_si128((const void *)(p)), _mm_set1_epi32(bits))))
OP part part_pick(unsigned mask, part a, part b) {
    part clear = part_clear(_mm_set1_epi32(mask), _mm_setr_epi32(1, 2, 4, 8));
    return _mm_or_ps(_mm_and_ps(clear, b), _mm_andnot_ps(clear, a));
}
#define part_shift(before, a) _mm_shuffle_ps(_mm_shuffle_ps(before, a, 0x0f), a, 0x98)
OP float part_least(part a) {
    a = _mm_min_ps(a, _mm_shuffle_ps(a, a, 0x4e));
    return _mm_cvtss_f32(_mm_min_ps(a, _mm_shuffle_ps(a, a, 0xb1)));
}

#elif defined(__aarch64__) || defined(_M_ARM64)
#include <arm_neon.h>
#define WIDTH 4
typedef float32x4_t part;
static const uint32_t LANE_BITS[4] = {1, 2, 4, 8};
#define part_load vld1q_f32
#define part_store vst1q_f32
#define part_splat vdupq_n_f32
#define part_add vaddq_f32
#define part_sub vsubq_f32
#define part_mul vmulq_f32
#define part_div vdivq_f32
#define part_min vminnmq_f32
#define part_max vmaxnmq_f32
#define part_abs vabsq_f32
#define part_sqrt vsqrtq_f32
#define part_least vminvq_f32
#define part_fma(a, b, c) vfmaq_f32(c, a, b)
#define part_mask(set) vaddvq_u32(vandq_u32(set, vld1q_u32(LANE_BITS)))
#define part_le(a, b) part_mask(vcleq_f32(a, b))
#define part_any(p, bits) part_mask(vtstq_u32(vld1q_u32(p), vdupq_n_u32(bits)))
#define part_pick(mask, a, b) vbslq_f32(vtstq_u32(vdupq_n_u32(mask), vld1q_u32(LANE_BITS)), a, b)
#define part_shift(before, a) vextq_f32(before, a, 3)

#else
#error "dacl needs x86-64 or 64-bit Arm"
#endif

#ifdef X86
#define part_load X86(loadu)
#define part_store X86(storeu)
#define part_splat X86(set1)
#define part_add X86(add)
#define part_sub X86(sub)
#define part_mul X86(mul)
#define part_div X86(div)
#define part_sqrt X86(sqrt)
#define part_min X86(min)
#define part_max X86(max)
#define part_abs(a) X86(andnot)(part_splat(-0.0f), a)
#endif

#ifndef part_capped
#define part_capped(a, cap) part_min(part_abs(a), cap)
#endif

enum { PARTS = 16 / WIDTH, ALL_LANES = 0xFFFF };
/* Blocks, or queries, measured at once: enough to hide latency, few enough to stay in registers. */
enum { BLOCKS_AT_ONCE = PARTS == 4 ? 2 : 4, QUERIES_AT_ONCE = 8 / PARTS };
typedef struct { part p[PARTS]; } lanes;

#define EACH for (int i = 0; i < PARTS; i++)
#define MAP(expression) { lanes r; EACH r.p[i] = expression; return r; }
#define MASK(expression) { unsigned r = 0; EACH r |= (unsigned)(expression) << i * WIDTH; return r; }
#define BINARY(op) OP lanes lanes_##op(lanes a, lanes b) MAP(part_##op(a.p[i], b.p[i]))

BINARY(add) BINARY(sub) BINARY(mul) BINARY(div) BINARY(min) BINARY(max)
BINARY(capped) /* min(|a|, b) */
OP lanes lanes_load(const float *p) MAP(part_load(p + i * WIDTH))
OP void lanes_store(float *p, lanes a) { EACH part_store(p + i * WIDTH, a.p[i]); }
OP lanes lanes_splat(float x) MAP(part_splat(x))
OP lanes lanes_abs(lanes a) MAP(part_abs(a.p[i]))
OP lanes lanes_sqrt(lanes a) MAP(part_sqrt(a.p[i]))
OP lanes lanes_fma(lanes a, lanes b, lanes c) MAP(part_fma(a.p[i], b.p[i], c.p[i]))
OP lanes lanes_pick(unsigned mask, lanes a, lanes b) MAP(part_pick(mask >> i * WIDTH, a.p[i], b.p[i]))
OP lanes lanes_shift(lanes before, lanes a) MAP(part_shift(i ? a.p[i - 1] : before.p[PARTS - 1], a.p[i]))
OP unsigned lanes_le(lanes a, lanes b) MASK(part_le(a.p[i], b.p[i]))
OP unsigned lanes_any(const unsigned *p, unsigned bits) MASK(part_any(p + i * WIDTH, bits))

OP float lanes_least(lanes a) {
    part least = a.p[0];
    for (int i = 1; i < PARTS; i++) least = part_min(least, a.p[i]);
    return part_least(least);
}

#if WIDTH == 8
/* For each mask of eight lanes, the lanes that it holds, in order, at four bits each. */
#define PUT_FIRST(mask, lane, others) ((mask) >> lane & 1 ? lane : 0) + ((others) << 4 * ((mask) >> lane & 1))
#define ORDER(m) PUT_FIRST(m, 0, PUT_FIRST(m, 1, PUT_FIRST(m, 2, PUT_FIRST(m, 3, \
                 PUT_FIRST(m, 4, PUT_FIRST(m, 5, PUT_FIRST(m, 6, PUT_FIRST(m, 7, 0))))))))
#define ORDERS_4(m) ORDER(m), ORDER(m + 1), ORDER(m + 2), ORDER(m + 3)
#define ORDERS_16(m) ORDERS_4(m), ORDERS_4(m + 4), ORDERS_4(m + 8), ORDERS_4(m + 12)
#define ORDERS_64(m) ORDERS_16(m), ORDERS_16(m + 16), ORDERS_16(m + 32), ORDERS_16(m + 48)
static const int PACKING_ORDERS[256] = {ORDERS_64(0), ORDERS_64(64), ORDERS_64(128), ORDERS_64(192)};
#endif

/* Pack the masked lanes of two arrays, and return their count. May write sixteen of each. */
OP int lanes_pack(unsigned mask, const float *a, const int *b, float *to_a, int *to_b) {
#ifdef __AVX512F__
    /* Each is packed in its own register. On AMD, packing into zeros waits for the last value of the target. */
    __m512 floats = _mm512_loadu_ps(a);
    __m512i ints = _mm512_loadu_si512(b);
    _mm512_storeu_ps(to_a, _mm512_mask_compress_ps(floats, mask, floats));
    _mm512_storeu_si512(to_b, _mm512_mask_compress_epi32(ints, mask, ints));
    return count_lanes(mask);
#elif WIDTH == 8
    /* A loop over the mask's bits would take a branch that cannot be predicted for each of them. */
    int n = 0;
    EACH {
        unsigned half = mask >> 8 * i & 255;
        __m256i places = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
        __m256i order = _mm256_srlv_epi32(_mm256_set1_epi32(PACKING_ORDERS[half]), places);
        __m256i ints = _mm256_loadu_si256((const void *)(b + 8 * i));
        _mm256_storeu_ps(to_a + n, _mm256_permutevar8x32_ps(_mm256_loadu_ps(a + 8 * i), order));
        _mm256_storeu_si256((void *)(to_b + n), _mm256_permutevar8x32_epi32(ints, order));
        n += count_lanes(half);
    }
    return n;
#else
    int n = 0;
    for (; mask; mask &= mask - 1, n++) to_a[n] = a[first_lane(mask)], to_b[n] = b[first_lane(mask)];
    return n;
#endif
}

/* For sixteen (key, tie) pairs from `start` on, count those among the first n that sort earlier.
   Keys are not negative, so their bits order as integers. */
OP void lanes_count_before(const double *keys, const long long *ties, int n, int start, long long *ranks) {
    unsigned long long key[16], tie[16], count[16] = {0}, other;
    memcpy(key, keys + start, sizeof key);
    memcpy(tie, ties + start, sizeof tie);
    for (int j = 0; j < n; j++) {
        memcpy(&other, keys + j, sizeof other);
        /* Sign bits in place of comparisons, which SSE2 lacks at this width. */
#pragma GCC unroll 1
        for (int i = 0; i < 16; i++) count[i] += (other - key[i] - ((ties[j] - tie[i]) >> 63)) >> 63;
    }
    memcpy(ranks, count, sizeof count);
}
