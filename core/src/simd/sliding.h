/* At a hop of 1, a frame's spectrum follows from the last one's with no FFT:
 *
 *   X'[k] = (X[k] + the sample that enters - the one that leaves) * exp(2 pi j k / window)
 *
 * and the Hann window becomes X[k] / 2 - (X[k - 1] + X[k + 1]) / 4. Each lane slides along its own
 * part of the signal. An FFT starts it afresh every SLIDES frames, before rounding errors grow.
 *
 * Detrending needs no samples either. A frame's mean lies in X[0] alone, so setting that bin to the
 * mean of its neighbours removes it. A tapered slope has the spectrum j s[k], with s real, and by
 * Parseval the frame holds s[k] * (the sum of s X) of it, up to a constant that s takes in. */
#ifndef QUORAD_SLIDING_H
#define QUORAD_SLIDING_H

#include "frames.h"

static void start_sliding(const fft_plan *plan, frame_choice frames) {
    size_t window = plan->framing.window;
    for (size_t lane = 0; lane < TILE; lane += LANES) {
        gather_frames(plan, frames, lane);
        cvec middle = load_complex(plan->work, window / 2);
        for (size_t n = 0; plan->slopes && n < window; n++) /* leakage would cost precision */
            store_complex(plan->work, n, minus(load_complex(plan->work, n), middle));
        transform(plan, plan->work);
        float *halves = plan->halves + 2 * (window + 2) * lane;
        for (size_t i = 0; i < window; i++)
            store_complex(halves, plan->rows[i], scaled(load_complex(plan->work, i), 0.5f));
        cvec slope = {0};
        for (size_t row = 0; plan->slopes && row < window; row++)
            slope = plus(slope, scaled(load_complex(halves, row), plan->slopes[row]));
        store_complex(halves, window + 1, slope);
    }
    for (size_t lane = 0; lane < TILE; lane++) {
        size_t first = chosen(frames, lane), count = fewer(frames.last - first, SLIDES);
        const float *leaving = frames.iq + 2 * first;
        float *changes = plan->changes + lane;
        for (size_t n = 0; n < 2 * count; n++)
            changes[n * TILE] = (leaving[n + 2 * window] - leaving[n]) / 2;
        for (size_t n = 2 * count; n < 2 * SLIDES; n++)
            changes[n * TILE] = 0;
    }
}

/* Fills the plan's tile from the spectra at hand, and moves them on by a frame. */
INLINE void slide_once(bool detrends, const fft_plan *plan, size_t slides) {
    size_t window = plan->framing.window;
    const float *turns = plan->turns, *slopes = plan->slopes;
    size_t zero = (size_t)-plan->framing.first_bin;
    for (size_t lane = 0; lane < TILE; lane += LANES) {
        float *halves = plan->halves + 2 * (window + 2) * lane, *tile = plan->tile + lane;
        const float *changes = plan->changes + 2 * TILE * slides + lane;
        cvec change = {load(changes), load(changes + TILE)};
        cvec slope = load_complex(halves, window + 1), next_slope = {0};
        if (detrends) {
            cvec under = load_complex(halves, zero ? zero - 1 : window - 1);
            store_complex(halves, zero, scaled(plus(under, load_complex(halves, zero + 1)), 0.5f));
        }
        cvec below = load_complex(halves, window - 1), here = load_complex(halves, 0);
        store_complex(halves, window, here); /* the spectrum wraps round */
        _Pragma("GCC unroll 3") for (size_t row = 0; row < window; row++) {
            cvec above = load_complex(halves, row + 1);
            cvec x = minus(here, scaled(plus(below, above), 0.5f));
            cvec next = rotated(plus(here, change), turns + 2 * row);
            if (detrends) {
                x = minus(x, scaled(slope, slopes[row]));
                next_slope = plus(next_slope, scaled(next, slopes[row]));
            }
            store(tile + row * TILE, x.re * x.re + x.im * x.im);
            store_complex(halves, row, next);
            below = here;
            here = above;
        }
        store_complex(halves, window + 1, next_slope);
    }
}

static void slide(const fft_plan *plan, size_t slides) {
    if (plan->slopes)
        slide_once(true, plan, slides);
    else
        slide_once(false, plan, slides);
}

#endif
