/* A vector of LANES floats: all that differs between the instruction sets. */
#ifndef QUORAD_VECTOR_H
#define QUORAD_VECTOR_H

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

#if LANES == 1
typedef float vec;
typedef int32_t lane_mask;
#else
typedef float vec __attribute__((vector_size(4 * LANES)));
typedef int32_t lane_mask __attribute__((vector_size(4 * LANES)));
#endif

/* IN_QUADS repeats a shuffle of two vectors in each group of four lanes, where it is cheapest. */
#define QUAD(at, a, b, c, d) at + a, at + b, at + c, at + d

#if LANES == 16
#include <immintrin.h>
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31
#define IN_QUADS(...)                                                                              \
    QUAD(0, __VA_ARGS__), QUAD(4, __VA_ARGS__), QUAD(8, __VA_ARGS__), QUAD(12, __VA_ARGS__)
#define root _mm512_sqrt_ps
#define rough_inverse_root _mm512_rsqrt14_ps
#define positive_part(v) _mm512_max_ps(v, _mm512_setzero_ps())
#elif LANES == 8
#include <immintrin.h>
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15
#define IN_QUADS(...) QUAD(0, __VA_ARGS__), QUAD(4, __VA_ARGS__)
#define root _mm256_sqrt_ps
#define rough_inverse_root _mm256_rsqrt_ps
#define positive_part(v) _mm256_max_ps(v, _mm256_setzero_ps())
#elif LANES == 4
#include <arm_neon.h>
#define EVEN_LANES 0, 2, 4, 6
#define ODD_LANES 1, 3, 5, 7
#define IN_QUADS(...) __VA_ARGS__
#define positive_part(v) vmaxq_f32(v, vdupq_n_f32(0))
#ifdef __aarch64__
#define root vsqrtq_f32
#else
/* ARMv7 has no vector root, and flushes denormals. Two steps refine its estimate to a float's. */
INLINE vec root(vec power) {
    vec safe = vmaxq_f32(power, vdupq_n_f32(FLT_MIN)), inverse = vrsqrteq_f32(safe);
    inverse *= vrsqrtsq_f32(safe * inverse, inverse);
    inverse *= vrsqrtsq_f32(safe * inverse, inverse);
    return power * inverse;
}
#endif
#else
#define root sqrtf
#define positive_part(v) ((v) > 0 ? (v) : 0)
#endif

#ifdef __clang__
#define shuffle __builtin_shufflevector
#else
#define shuffle(a, b, ...) __builtin_shuffle(a, b, (lane_mask){__VA_ARGS__})
#endif

#if LANES == 1
#define evens(a, b) (a)
#define odds(a, b) (b)
#else
#define evens(a, b) shuffle(a, b, EVEN_LANES)
#define odds(a, b) shuffle(a, b, ODD_LANES)
#endif

typedef vec unaligned_vec __attribute__((aligned(4)));

INLINE vec load(const float *from) {
    return *(const unaligned_vec *)from;
}

INLINE void store(float *to, vec v) {
    *(unaligned_vec *)to = v;
}

/* On x86 an estimate and one Newton step beat the square root, and lose only the last bits. */
INLINE vec quick_root(vec power) {
#ifdef rough_inverse_root
    vec inverse = rough_inverse_root(power + FLT_MIN), rough = power * inverse;
    return rough * (1.5f - rough * (0.5f * inverse));
#else
    return root(power);
#endif
}

INLINE float total(vec v) {
    UNROLLED
    for (int width = LANES; width > 1; width /= 2)
        v = evens(v, v) + odds(v, v);
    float first;
    memcpy(&first, &v, sizeof first);
    return first;
}

/* A comparison gives 1 for true in plain C, and -1 in each lane of a vector. */
#if LANES == 1
#define count_if(holds) (holds)
#define keep_if(holds, v) ((holds) ? (v) : 0)
#else
#define count_if(holds) (-(holds))
#define keep_if(holds, v) ((vec)((holds) & (lane_mask)(v)))
#endif

INLINE vec greater(vec a, vec b) {
    return keep_if(a > b, a) + keep_if(a <= b, b);
}

INLINE float greatest(vec v) {
    UNROLLED
    for (int width = LANES; width > 1; width /= 2)
        v = greater(evens(v, v), odds(v, v));
    float first;
    memcpy(&first, &v, sizeof first);
    return first;
}

#if LANES == 1
enum { COLUMNS = 1 };

INLINE void load_columns(const float *from, const size_t starts[LANES], vec columns[COLUMNS]) {
    columns[0] = from[starts[0]];
}
#else
enum { COLUMNS = 4 };

/* Four floats from each of starts[0], starts[4] and so on. */
INLINE vec load_quads(const float *from, const size_t *starts) {
#if LANES == 16
    vec v = _mm512_castps128_ps512(_mm_loadu_ps(from + starts[0]));
    v = _mm512_insertf32x4(v, _mm_loadu_ps(from + starts[4]), 1);
    v = _mm512_insertf32x4(v, _mm_loadu_ps(from + starts[8]), 2);
    return _mm512_insertf32x4(v, _mm_loadu_ps(from + starts[12]), 3);
#elif LANES == 8
    return _mm256_loadu2_m128(from + starts[4], from + starts[0]);
#else
    return load(from + starts[0]);
#endif
}

/* Transposes: columns[i][lane] = from[starts[lane] + i]. */
INLINE void load_columns(const float *from, const size_t starts[LANES], vec columns[COLUMNS]) {
    UNROLLED
    for (int i = 0; i < COLUMNS; i++)
        columns[i] = load_quads(from, starts + i);
    UNROLLED
    for (int round = 0; round < 2; round++) {
        vec a = columns[0], b = columns[1], c = columns[2], d = columns[3];
        columns[0] = shuffle(a, b, IN_QUADS(0, 2, LANES, LANES + 2));
        columns[1] = shuffle(c, d, IN_QUADS(0, 2, LANES, LANES + 2));
        columns[2] = shuffle(a, b, IN_QUADS(1, 3, LANES + 1, LANES + 3));
        columns[3] = shuffle(c, d, IN_QUADS(1, 3, LANES + 1, LANES + 3));
    }
}
#endif

#endif
