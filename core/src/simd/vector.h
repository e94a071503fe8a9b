/* A vector of LANES floats: all that differs between the instruction sets. */
#ifndef QUORAD_VECTOR_H
#define QUORAD_VECTOR_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

#if LANES == 1
typedef float vec;
#else
typedef float vec __attribute__((vector_size(4 * LANES)));
typedef int32_t lane_mask __attribute__((vector_size(4 * LANES)));
#endif

#if LANES == 16
#include <immintrin.h>
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31
#define root _mm512_sqrt_ps
#define positive_part(v) _mm512_max_ps(v, _mm512_setzero_ps())
#elif LANES == 8
#include <immintrin.h>
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15
#define root _mm256_sqrt_ps
#define positive_part(v) _mm256_max_ps(v, _mm256_setzero_ps())
#elif LANES == 4
#include <arm_neon.h>
#define EVEN_LANES 0, 2, 4, 6
#define ODD_LANES 1, 3, 5, 7
#define root vsqrtq_f32
#define positive_part(v) vmaxq_f32(v, vdupq_n_f32(0))
#else
#define root sqrtf
#define positive_part(v) ((v) > 0 ? (v) : 0)
#endif

#if LANES == 1
#define evens(a, b) (a)
#define odds(a, b) (b)
#elif defined(__clang__)
#define evens(a, b) __builtin_shufflevector(a, b, EVEN_LANES)
#define odds(a, b) __builtin_shufflevector(a, b, ODD_LANES)
#else
#define evens(a, b) __builtin_shuffle(a, b, (lane_mask){EVEN_LANES})
#define odds(a, b) __builtin_shuffle(a, b, (lane_mask){ODD_LANES})
#endif

typedef vec unaligned_vec __attribute__((aligned(4)));

INLINE vec load(const float *from) {
    return *(const unaligned_vec *)from;
}

INLINE void store(float *to, vec v) {
    *(unaligned_vec *)to = v;
}

INLINE float total(vec v) {
    UNROLLED
    for (int width = LANES; width > 1; width /= 2)
        v = evens(v, v) + odds(v, v);
    float first;
    memcpy(&first, &v, sizeof first);
    return first;
}

/* Each round rotates the bits of an element's index by one place. */
INLINE void transpose(vec rows[LANES]) {
    UNROLLED
    for (int width = LANES; width > 1; width /= 2) {
        vec next[LANES];
        UNROLLED
        for (int i = 0; i < LANES / 2; i++) {
            next[i] = evens(rows[2 * i], rows[2 * i + 1]);
            next[i + LANES / 2] = odds(rows[2 * i], rows[2 * i + 1]);
        }
        UNROLLED
        for (int i = 0; i < LANES; i++)
            rows[i] = next[i];
    }
}

#endif
