/* Empirical mode decomposition: sifting out a signal's fastest mode. */
#include <string.h>

#include "quorad.h"

enum { MIRRORED = 2 }; /* extrema reflected about each end, which pin the envelope there */

typedef struct {
    float *at, *value, *bend, *factor;
    size_t count;
} knots;

static size_t most_knots(size_t length) {
    return length / 2 + 2 * MIRRORED;
}

size_t quorad_emd_scratch(size_t length) {
    return length + 4 * most_knots(length);
}

/* The maxima of sign * signal. A flat top counts once, at its middle. */
static bool find_knots(const float *signal, size_t length, float sign, knots *k) {
    size_t end = MIRRORED, top = 0;
    for (size_t i = 1; i < length; i++) {
        float rise = sign * (signal[i] - signal[i - 1]);
        if (rise > 0) {
            top = i;
        } else if (rise < 0 && top) {
            k->at[end] = (float)((top + i - 1) / 2);
            k->value[end++] = signal[top];
            top = 0;
        }
    }
    if (end < 2 * MIRRORED)
        return false;
    for (size_t i = 0; i < MIRRORED; i++) {
        k->at[MIRRORED - 1 - i] = -k->at[MIRRORED + i];
        k->value[MIRRORED - 1 - i] = k->value[MIRRORED + i];
        k->at[end + i] = 2 * (float)(length - 1) - k->at[end - 1 - i];
        k->value[end + i] = k->value[end - 1 - i];
    }
    k->count = end + MIRRORED;
    return true;
}

/* A natural cubic spline; `bend` is a sixth of its second derivative. */
static void fit_spline(knots *k) {
    const float *x = k->at, *y = k->value;
    k->bend[0] = k->factor[0] = k->bend[k->count - 1] = 0;
    for (size_t i = 1; i + 1 < k->count; i++) {
        float before = x[i] - x[i - 1], after = x[i + 1] - x[i];
        float turn = (y[i + 1] - y[i]) / after - (y[i] - y[i - 1]) / before;
        float scale = 1 / (2 * (before + after) - before * k->factor[i - 1]);
        k->factor[i] = after * scale;
        k->bend[i] = (turn - before * k->bend[i - 1]) * scale;
    }
    for (size_t i = k->count - 2; i > 0; i--)
        k->bend[i] -= k->factor[i] * k->bend[i + 1];
}

static bool add_envelope(const float *signal, size_t length, float sign, knots *k, float *sum) {
    if (!find_knots(signal, length, sign, k))
        return false;
    fit_spline(k);
    for (size_t i = MIRRORED - 1, n = 0; n < length; i++) {
        float width = k->at[i + 1] - k->at[i];
        for (; n < length && (float)n < k->at[i + 1]; n++) {
            float b = ((float)n - k->at[i]) / width, a = 1 - b;
            float curve = (a * a - 1) * a * k->bend[i] + (b * b - 1) * b * k->bend[i + 1];
            sum[n] += a * k->value[i] + b * k->value[i + 1] + curve * width * width;
        }
    }
    return true;
}

/* Takes the mean of the two envelopes from `mode`, if it has them. */
static bool sift(float *mode, size_t length, float *scratch) {
    size_t room = most_knots(length);
    float *sum = scratch, *rest = scratch + length;
    knots k = {rest, rest + room, rest + 2 * room, rest + 3 * room, 0};
    memset(sum, 0, length * sizeof *sum);
    if (!add_envelope(mode, length, 1, &k, sum) || !add_envelope(mode, length, -1, &k, sum))
        return false;
    for (size_t n = 0; n < length; n++)
        mode[n] -= sum[n] / 2;
    return true;
}

bool quorad_emd_first_modes(const float *signals, size_t count, size_t length, unsigned sifts,
                            float *scratch, float *modes) {
    if (length > QUORAD_MAX_EMD_LENGTH)
        return false;
    for (size_t row = 0; row < count; row++) {
        float *mode = memcpy(modes + row * length, signals + row * length, length * sizeof *mode);
        unsigned done = 0;
        while (done < sifts && sift(mode, length, scratch))
            done++;
        if (!done)
            memset(mode, 0, length * sizeof *mode);
    }
    return true;
}
