/* At a hop of 1, a frame's spectrum follows from the last one's with no FFT:
 *
 *   X'[k] = (X[k] + the sample that enters - the one that leaves) * exp(2 pi j k / window)
 *
 * and the Hann window becomes X[k] / 2 - (X[k - 1] + X[k + 1]) / 4. Each lane slides along its own
 * part of the signal. An FFT starts it afresh every SLIDES frames, before rounding errors grow. */
#ifndef QUORAD_SLIDING_H
#define QUORAD_SLIDING_H

#include "frames.h"

static void start_sliding(const fft_plan *plan, frame_choice frames) {
    size_t window = plan->framing.window;
    for (size_t lane = 0; lane < TILE; lane += LANES) {
        gather_frames(plan, frames, lane);
        transform(plan, plan->work);
        float *halves = plan->halves + 2 * (window + 1) * lane;
        for (size_t i = 0; i < window; i++)
            store_complex(halves, plan->rows[i], scaled(load_complex(plan->work, i), 0.5f));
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
static void slide(const fft_plan *plan, size_t slides) {
    size_t window = plan->framing.window;
    const float *turns = plan->turns;
    for (size_t lane = 0; lane < TILE; lane += LANES) {
        float *halves = plan->halves + 2 * (window + 1) * lane, *tile = plan->tile + lane;
        const float *changes = plan->changes + 2 * TILE * slides + lane;
        cvec change = {load(changes), load(changes + TILE)};
        cvec below = load_complex(halves, window - 1), here = load_complex(halves, 0);
        store_complex(halves, window, here); /* the spectrum wraps round */
        _Pragma("GCC unroll 3") for (size_t row = 0; row < window; row++) {
            cvec above = load_complex(halves, row + 1);
            cvec x = minus(here, scaled(plus(below, above), 0.5f));
            store(tile + row * TILE, x.re * x.re + x.im * x.im);
            store_complex(halves, row, rotated(plus(here, change), turns + 2 * row));
            below = here;
            here = above;
        }
    }
}

#endif
