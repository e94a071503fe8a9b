/* Built once for each instruction set, with LANES and ROUTINES defined by the build. */
#include "routines.h"

#include "kernels.h"
#include "lattice.h"
#include "sliding.h"
#include "summaries.h"
#include "views.h"

/* Several outputs share each load of the taps. Each is summed in the same order however many there
 * are, so that chunks never change the samples. */
INLINE void filter_some(size_t outputs, bool shifts, const filter_taps *taps, const float *iq,
                        float *out) {
    enum { MOST = 4 };
    vec by_re[MOST][2] = {0}, by_im[MOST][2] = {0};
    size_t stride = 2 * taps->factor;
    for (size_t n = 0; n < 2 * taps->count;) {
        UNROLLED
        for (size_t half = 0; half < 2; half++, n += LANES) {
            UNROLLED
            for (size_t o = 0; o < outputs; o++) {
                vec x = load(iq + o * stride + n);
                by_re[o][half] += x * load(taps->re + n);
                if (shifts)
                    by_im[o][half] += x * load(taps->im + n);
            }
        }
    }
    UNROLLED
    for (size_t o = 0; o < outputs; o++) {
        out[2 * o] = total(evens(by_re[o][0], by_re[o][1]) - odds(by_im[o][0], by_im[o][1]));
        out[2 * o + 1] = total(odds(by_re[o][0], by_re[o][1]) + evens(by_im[o][0], by_im[o][1]));
    }
}

INLINE void filter_all(bool shifts, const filter_taps *taps, const float *iq, size_t outputs,
                       float *out) {
    size_t together = shifts ? 3 : 4, o = 0; /* as many as 16 registers hold */
    /* Plain C goes one at a time: compilers would fuse its multiplications in one form only. */
    for (; LANES > 1 && o + together <= outputs; o += together)
        filter_some(together, shifts, taps, iq + 2 * o * taps->factor, out + 2 * o);
    for (; o < outputs; o++)
        filter_some(1, shifts, taps, iq + 2 * o * taps->factor, out + 2 * o);
}

static void filter(const filter_taps *taps, const float *iq, size_t outputs, float *out) {
    if (taps->shifts)
        filter_all(true, taps, iq, outputs, out);
    else
        filter_all(false, taps, iq, outputs, out);
}

static float dot(const float *a, const float *b, size_t count) {
    enum { CHAINS = 4 }; /* independent sums hide the latency of each addition */
    vec sums[CHAINS] = {0};
    size_t n = 0;
    for (; n + CHAINS * LANES <= count; n += CHAINS * LANES) {
        UNROLLED
        for (size_t i = 0; i < CHAINS; i++)
            sums[i] += load(a + n + i * LANES) * load(b + n + i * LANES);
    }
    for (; n + LANES <= count; n += LANES)
        sums[0] += load(a + n) * load(b + n);
    float sum = total((sums[0] + sums[1]) + (sums[2] + sums[3]));
    for (; n < count; n++)
        sum += a[n] * b[n];
    return sum;
}

INLINE void correlate_some(size_t count, const float *x, const float *others, size_t width,
                           float *out) {
    cvec sums[4] = {0};
    for (size_t n = 0; n < width; n += LANES) {
        vec re = load(x + n), im = load(x + width + n);
        UNROLLED
        for (size_t k = 0; k < count; k++) {
            cvec other = {load(others + 2 * k * width + n), load(others + (2 * k + 1) * width + n)};
            sums[k].re += re * other.re + im * other.im;
            sums[k].im += im * other.re - re * other.im;
        }
    }
    UNROLLED
    for (size_t k = 0; k < count; k++) {
        out[2 * k] = total(sums[k].re);
        out[2 * k + 1] = total(sums[k].im);
    }
}

static void correlate(const float *x, const float *others, size_t count, size_t width, float *out) {
    size_t k = 0;
    for (; k + 4 <= count; k += 4)
        correlate_some(4, x, others + 2 * k * width, width, out + 2 * k);
    for (; k < count; k++)
        correlate_some(1, x, others + 2 * k * width, width, out + 2 * k);
}

/* Writes the roots of COLUMNS columns of a tile as that many rows of a map. */
static void untile(const float *tile, size_t bins, float *map) {
    size_t starts[LANES];
    for (size_t lane = 0; lane < LANES; lane++)
        starts[lane] = lane * TILE;
    for (size_t next = 0; next < bins; next += LANES) {
        size_t at = fewer(next, bins - LANES);
        vec columns[COLUMNS];
        load_columns(tile + at * TILE, starts, columns);
        UNROLLED
        for (size_t i = 0; i < COLUMNS; i++)
            store(map + i * bins + at, root(columns[i]));
    }
}

/* Rounded as in a vector, so that a frame does not depend on how many come with it. */
INLINE float root_of_one(float power) {
    vec roots = root(power + (vec){0});
    memcpy(&power, &roots, sizeof power);
    return power;
}

static void spectrogram(const fft_plan *plan, const float *iq, size_t frames, float *map) {
    size_t bins = plan->framing.bins;
    for (size_t first = 0; first < frames; first += TILE) {
        size_t count = fewer(frames - first, TILE), frame = 0;
        fill_tile(plan, (frame_choice){iq, first, 1, frames - 1}, count);
        for (; bins >= LANES && frame + COLUMNS <= count; frame += COLUMNS)
            untile(plan->tile + frame, bins, map + (first + frame) * bins);
        for (; frame < count; frame++)
            for (size_t bin = 0; bin < bins; bin++)
                map[(first + frame) * bins + bin] = root_of_one(plan->tile[bin * TILE + frame]);
    }
}

enum { MOST_AT_ONCE = 4 }; /* outputs that share each load of the tile */

/* Adds the tile times its weights to `outputs` sums. The first to read a tile takes its roots. */
INLINE void weigh(size_t outputs, bool first, const fft_plan *plan, const float *weights,
                  size_t stride, float *out) {
    enum { CHAINS = LANES < TILE ? 2 : 1 };
    vec sums[CHAINS][MOST_AT_ONCE] = {0};
    float *tile = plan->tile;
    for (size_t n = 0; n < TILE * plan->framing.bins;) {
        UNROLLED
        for (size_t i = 0; i < CHAINS; i++, n += LANES) {
            vec x = first ? quick_root(load(tile + n)) : load(tile + n);
            if (first)
                store(tile + n, x);
            UNROLLED
            for (size_t o = 0; o < outputs; o++)
                sums[i][o] += x * load(weights + o * stride + n);
        }
    }
    UNROLLED
    for (size_t o = 0; o < outputs; o++)
        out[o] += total(CHAINS == 1 ? sums[0][o] : sums[0][o] + sums[CHAINS - 1][o]);
}

static void project(const fft_plan *plan, const float *iq, size_t frames, const float *weights,
                    size_t outputs, float *out) {
    size_t bins = plan->framing.bins, stride = quorad_tiled_count(frames, bins);
    memset(out, 0, outputs * sizeof *out);
    size_t tiles = stride / (TILE * bins);
    for (size_t tile = 0; tile < tiles; tile++, weights += TILE * bins) {
        frame_choice choice = {iq, tile, tiles, frames - 1};
        if (plan->turns && tile % SLIDES == 0)
            start_sliding(plan, choice);
        if (plan->turns)
            slide(plan, tile % SLIDES);
        else
            fill_tile(plan, choice, TILE);
        size_t o = fewer(outputs, 2);
        if (o == 2)
            weigh(2, true, plan, weights, stride, out);
        else if (o == 1)
            weigh(1, true, plan, weights, stride, out);
        for (; o + MOST_AT_ONCE <= outputs; o += MOST_AT_ONCE)
            weigh(MOST_AT_ONCE, false, plan, weights + o * stride, stride, out + o);
        for (; o < outputs; o++)
            weigh(1, false, plan, weights + o * stride, stride, out + o);
    }
}

const routines ROUTINES = {filter,      dot,         correlate,     LANES,        transform,
                           spectrogram, project,     fill_channels, find_changes, pace,
                           pool_halves, pool_thirds, encode};
