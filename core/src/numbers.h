/* Small arithmetic that several stages share. */
#ifndef QUORAD_NUMBERS_H
#define QUORAD_NUMBERS_H

#include <stdbool.h>
#include <stddef.h>

#define PI 3.14159265358979323846

/* Unlike fmaxf and fminf, these compile to one instruction. */
static inline float larger(float a, float b) {
    return a > b ? a : b;
}

static inline float smaller(float a, float b) {
    return a < b ? a : b;
}

static inline size_t fewer(size_t a, size_t b) {
    return a < b ? a : b;
}

/* False for NaN too. */
static inline bool within(double value, double low, double high) {
    return value >= low && value <= high;
}

static inline bool all_within(const float *values, size_t count, float low, float high) {
    int outside = 0;
    for (size_t i = 0; i < count; i++)
        outside |= !(values[i] >= low) | !(values[i] <= high);
    return !outside;
}

static inline float sum_of(const float *values, size_t count) {
    float sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

#endif
