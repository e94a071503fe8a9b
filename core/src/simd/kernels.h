/* Random convolutional kernels along time, pooled: the ROCKET family of Dempster, Petitjean and
 * Webb. A moment of time is a lane. */
#ifndef QUORAD_KERNELS_H
#define QUORAD_KERNELS_H

#include "../numbers.h"
#include "routines.h"
#include "vector.h"

/* excesses[k][step] = by how much the response of kernel k passes its threshold, in `steps` vectors
 * from time t on. The kernels share the first one's inputs, so each is loaded once. */
enum { STEPS = 2 };
INLINE void excesses_at(size_t count, const quorad_kernel *kernels, padded_channels in, size_t t,
                        size_t steps, vec excesses[][STEPS]) {
    const float *first_tap = in.values + t - QUORAD_KERNEL_TAPS / 2 * kernels->dilation;
    UNROLLED
    for (size_t i = 0; i < count * steps; i++)
        excesses[i / steps][i % steps] = (vec){0} - kernels[i / steps].threshold;
    UNROLLED
    for (size_t input = 0; input < QUORAD_KERNEL_INPUTS; input++) {
        const float *row = first_tap + kernels->channel[input] * in.stride;
        UNROLLED
        for (size_t tap = 0; tap < QUORAD_KERNEL_TAPS; tap++, row += kernels->dilation) {
            UNROLLED
            for (size_t i = 0; i < count * steps; i++)
                excesses[i / steps][i % steps] +=
                    load(row + i % steps * LANES) * kernels[i / steps].weight[input][tap];
        }
    }
    UNROLLED
    for (size_t i = 0; i < count * steps; i++)
        excesses[i / steps][i % steps] = positive_part(excesses[i / steps][i % steps]);
}

/* From 0 at the first moment to 1 at the last. */
INLINE vec lateness_at(size_t t, float step) {
    static const float lane_numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (load(lane_numbers) + (float)(int)t) * step;
}

static void pool_halves(const quorad_kernel *kernels, size_t count, padded_channels in,
                        float *out) {
    float step = 1 / (float)(in.times - 1);
    for (const quorad_kernel *kernel = kernels; kernel < kernels + count; kernel++) {
        vec early = {0}, late = {0};
        for (size_t t = 0; t < in.times; t += LANES) {
            vec response[1][STEPS], lateness = lateness_at(t, step);
            excesses_at(1, kernel, in, t, 1, response);
            vec excess = root(response[0][0]);
            early += excess * positive_part(1 - lateness);
            late += excess * lateness;
        }
        *out++ = sqrtf(total(early) * step);
        *out++ = sqrtf(total(late) * step);
    }
}

enum { FAMILY_FEATURES = QUORAD_SIBLINGS * QUORAD_POOLS };

/* Adds the neighbouring lanes of two vectors at a time, and returns how many vectors are left. */
INLINE size_t fold(vec *sums, size_t count) {
    UNROLLED
    for (size_t i = 0; i < count; i += 2) {
        vec a = sums[i], b = sums[fewer(i + 1, count - 1)];
        sums[i / 2] = evens(a, b) + odds(a, b);
    }
    return (count + 1) / 2;
}

/* Writes the root of each vector's total, in far fewer steps than one `total` each. */
INLINE void store_roots_of_totals(vec sums[FAMILY_FEATURES], float *out) {
    size_t count = FAMILY_FEATURES;
    count = LANES > 1 ? fold(sums, count) : count;
    count = LANES > 2 ? fold(sums, count) : count;
    count = LANES > 4 ? fold(sums, count) : count;
    count = LANES > 8 ? fold(sums, count) : count;
    UNROLLED
    for (size_t i = 0; i < count; i++) {
        vec roots = root(sums[i]);
        memcpy(out + i * LANES, &roots, fewer(LANES, FAMILY_FEATURES - i * LANES) * sizeof *out);
    }
}

/* Under three triangles, which peak at the start, in the middle and at the end. It leaves room in
 * `out` for the other views. */
static void pool_thirds(const quorad_kernel *kernels, size_t count, padded_channels in,
                        float *out) {
    for (size_t first = 0; first < count; first += QUORAD_SIBLINGS) {
        vec sums[FAMILY_FEATURES], excesses[QUORAD_SIBLINGS][STEPS];
        UNROLLED
        for (size_t i = 0; i < FAMILY_FEATURES; i++)
            sums[i] = (vec){0};
        for (size_t t = 0; t < QUORAD_VIEW_TIMES; t += STEPS * LANES) {
            /* Keeps compilers from loading all 60 weights ahead of the loop, only to spill them. */
            __asm__("" : "+r"(kernels));
            excesses_at(QUORAD_SIBLINGS, kernels + first, in, t, STEPS, excesses);
            UNROLLED
            for (size_t step = 0; step < STEPS; step++) {
                vec from_middle = lateness_at(t + step * LANES, 2.0f / (QUORAD_VIEW_TIMES - 1)) - 1;
                vec early = positive_part(-from_middle), late = positive_part(from_middle);
                vec triangles[QUORAD_POOLS] = {early, positive_part(1 - early - late), late};
                UNROLLED
                for (size_t i = 0; i < FAMILY_FEATURES; i++)
                    sums[i] += excesses[i / QUORAD_POOLS][step] * triangles[i % QUORAD_POOLS];
            }
        }
        store_roots_of_totals(sums, out + QUORAD_VIEW_COUNT * QUORAD_POOLS * first);
    }
}

#endif
