/* What every test needs: a check, seeded noise, and buffers with no room to spare. */
#ifndef QUORAD_CHECK_H
#define QUORAD_CHECK_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "quorad.h"

#define TAU 6.28318530717958647692
#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Names the case in hand, for the message of a failing check. */
static char current_case[200];
#define CASE(...) snprintf(current_case, sizeof current_case, __VA_ARGS__)
#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)

static inline void check(bool holds, const char *condition, const char *file, int line) {
    if (holds)
        return;
    fprintf(stderr, "%s:%d: failed: %s [%s]\n", file, line, condition, current_case);
    _Exit(1);
}

#define EACH_SIMD(simd)                                                                            \
    for (quorad_simd simd = QUORAD_SCALAR; simd <= QUORAD_AVX512; simd++)                          \
        if (quorad_simd_available(simd))

static inline uint32_t random_bits(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 32);
}

/* From -1 to 1. */
static inline float noise(void) {
    return (float)(random_bits() / 2147483648.0 - 1);
}

static void *held[1024];
static size_t held_count;

/* Ends where its allocation ends, so that ASan sees one byte too many. It is full of NaN, so that
 * nothing can rely on zeros. */
static inline void *take(size_t offset, size_t size) {
    CHECK(held_count < COUNT(held));
    char *start = held[held_count++] = malloc(offset + size);
    CHECK(start);
    return memset(start + offset, 0xFF, size);
}

static inline void release_all(void) {
    while (held_count)
        free(held[--held_count]);
}

/* Exactly `size` bytes, at an odd address. */
static inline void *object_memory(size_t size) {
    CHECK(size);
    return take(random_bits() % 64 | 1, size);
}

static inline float *floats(size_t count) {
    return take(sizeof(float), count * sizeof(float));
}

static inline float *noise_floats(size_t count) {
    float *values = floats(count);
    for (size_t i = 0; i < count; i++)
        values[i] = noise();
    return values;
}

/* `frequency` is in cycles a sample. */
static inline void add_tone(float *iq, size_t start, size_t stop, double frequency, double level) {
    for (size_t n = start; n < stop; n++) {
        iq[2 * n] += (float)(level * cos(TAU * frequency * (double)n));
        iq[2 * n + 1] += (float)(level * sin(TAU * frequency * (double)n));
    }
}

static inline bool near(double value, double expected, double tolerance) {
    return fabs(value - expected) <= tolerance;
}

#endif
