/* Turns interleaved samples into one frame a lane. */
#ifndef QUORAD_FRAMES_H
#define QUORAD_FRAMES_H

#include "../numbers.h"
#include "fft.h"

/* At a hop of 1, neighbouring frames are neighbouring samples: parting I from Q is enough. */
static frame_source split_frames(const fft_plan *plan, const float *iq) {
    size_t length = fft_split_length(plan->framing.window);
    float *re = plan->split, *im = re + length;
    for (size_t n = 0; n < length; n += LANES) {
        vec a = load(iq + 2 * n), b = load(iq + 2 * n + LANES);
        store(re + n, evens(a, b));
        store(im + n, odds(a, b));
    }
    return (frame_source){re, im, 1};
}

/* The frames first, first + step and so on, one a lane. Lanes past the last frame repeat it. */
typedef struct {
    const float *iq;
    size_t first, step, last;
} frame_choice;

INLINE size_t chosen(frame_choice frames, size_t lane) {
    return fewer(frames.first + lane * frames.step, frames.last);
}

static frame_source gather_frames(const fft_plan *plan, frame_choice frames, size_t first_lane) {
    size_t floats = 2 * plan->framing.window, starts[LANES];
    for (size_t lane = 0; lane < LANES; lane++)
        starts[lane] = 2 * chosen(frames, first_lane + lane) * plan->framing.hop;
    float *work = plan->work;
    for (size_t next = 0; next < floats; next += COLUMNS) {
        size_t at = fewer(next, floats - COLUMNS);
        vec columns[COLUMNS];
        load_columns(frames.iq + at, starts, columns);
        UNROLLED
        for (size_t i = 0; i < COLUMNS; i++)
            store(work + (at + i) * LANES, columns[i]);
    }
    return (frame_source){plan->work, plan->work + LANES, 2 * LANES};
}

/* Subtracts the straight line that fits best under the taper. Leakage dwarfs the echo, so the sums
 * are taken about the middle sample, which keeps float32 exact enough. */
static void detrend(const fft_plan *plan) {
    size_t window = plan->framing.window;
    cvec middle = load_complex(plan->work, window / 2), mean = {0}, slope = {0};
    float centre = (float)window / 2, inertia = 0;
    for (size_t n = 0; n < window; n++) {
        float lever = (float)n - centre;
        cvec x = scaled(minus(load_complex(plan->work, n), middle), plan->taper[n]);
        mean = plus(mean, x);
        slope = plus(slope, scaled(x, lever));
        inertia += plan->taper[n] * lever * lever;
    }
    mean = scaled(mean, 1 / centre);
    slope = scaled(slope, 1 / inertia);
    for (size_t n = 0; n < window; n++) {
        cvec line = plus(mean, scaled(slope, (float)n - centre));
        store_complex(plan->work, n, minus(minus(load_complex(plan->work, n), middle), line));
    }
}

/* Fills at least the first `lanes` columns of the plan's tile. */
static void fill_tile(const fft_plan *plan, frame_choice frames, size_t lanes) {
    const quorad_framing *framing = &plan->framing;
    /* Splitting reads whole vectors, up to a tile past its own frames. */
    bool split = framing->hop * frames.step == 1 && !framing->detrend &&
                 frames.first + 2 * TILE <= frames.last;
    frame_source all = split ? split_frames(plan, frames.iq + 2 * frames.first) : (frame_source){0};
    for (size_t lane = 0; lane < lanes; lane += LANES) {
        frame_source source = split ? (frame_source){all.re + lane, all.im + lane, 1}
                                    : gather_frames(plan, frames, lane);
        if (framing->detrend)
            detrend(plan);
        powers(plan, source, plan->tile + lane);
    }
}

#endif
