/* The magnitudes of LANES frames at once. With a frame in each lane the FFT needs no shuffles. */
#ifndef QUORAD_FFT_H
#define QUORAD_FFT_H

#include "../fft_plan.h"
#include "butterflies.h"

/* Calls `function` with a constant radix, so that each radix gets its own unrolled code. */
#define WITH_RADIX(radix, function, ...)                                                           \
    ((radix) == 8   ? function(8, __VA_ARGS__)                                                     \
     : (radix) == 4 ? function(4, __VA_ARGS__)                                                     \
     : (radix) == 2 ? function(2, __VA_ARGS__)                                                     \
     : (radix) == 3 ? function(3, __VA_ARGS__)                                                     \
     : (radix) == 5 ? function(5, __VA_ARGS__)                                                     \
                    : function(7, __VA_ARGS__))

/* Sample n of every frame is at re + n * stride and im + n * stride. */
typedef struct {
    const float *re, *im;
    size_t stride;
} frame_source;

INLINE cvec sample(frame_source source, size_t n) {
    return (cvec){load(source.re + n * source.stride), load(source.im + n * source.stride)};
}

INLINE void finish_butterfly(int radix, cvec *x, const float *twiddles, size_t j, size_t span,
                             float *out) {
    dft(x, radix);
    store_complex(out, j, x[0]);
    twiddles += 2 * j * (size_t)(radix - 1);
    UNROLLED
    for (size_t q = 1; q < (size_t)radix; q++)
        store_complex(out, j + q * span, rotated(x[q], twiddles + 2 * (q - 1)));
}

INLINE void first_pass(int radix, const fft_plan *plan, frame_source source) {
    size_t span = plan->passes[0].span;
    for (size_t j = 0; j < span; j++) {
        cvec x[8];
        UNROLLED
        for (size_t q = 0; q < (size_t)radix; q++)
            x[q] = scaled(sample(source, j + q * span), plan->taper[j + q * span]);
        finish_butterfly(radix, x, plan->passes[0].twiddles, j, span, plan->work);
    }
}

INLINE void middle_pass(int radix, const fft_pass *pass, size_t size, float *work) {
    size_t span = pass->span;
    for (size_t start = 0; start < size; start += span * (size_t)radix) {
        float *block = work + 2 * LANES * start;
        for (size_t j = 0; j < span; j++) {
            cvec x[8];
            UNROLLED
            for (size_t q = 0; q < (size_t)radix; q++)
                x[q] = load_complex(block, j + q * span);
            finish_butterfly(radix, x, pass->twiddles, j, span, block);
        }
    }
}

INLINE void last_pass(int radix, const fft_plan *plan, const float *work, float *tile) {
    for (size_t start = 0; start < plan->size; start += (size_t)radix) {
        cvec x[8];
        UNROLLED
        for (size_t q = 0; q < (size_t)radix; q++)
            x[q] = load_complex(work, start + q);
        dft(x, radix);
        UNROLLED
        for (size_t q = 0; q < (size_t)radix; q++)
            store(tile + TILE * plan->rows[start + q], root(x[q].re * x[q].re + x[q].im * x[q].im));
    }
}

static void middle_passes(const fft_plan *plan, size_t first, size_t stop, float *work) {
    for (const fft_pass *pass = plan->passes + first; pass < plan->passes + stop; pass++)
        WITH_RADIX(pass->radix, middle_pass, pass, plan->size, work);
}

static void transform(const fft_plan *plan, float *work) {
    middle_passes(plan, 0, plan->pass_count, work);
}

/* Leaves in second_work what one more FFT turns into the DFT, up to a phase. */
static void bluestein(const fft_plan *plan, frame_source source) {
    size_t window = plan->framing.window;
    for (size_t n = 0; n < window; n++)
        store_complex(plan->work, n, rotated(sample(source, n), plan->chirp + 2 * n));
    memset(plan->work + 2 * LANES * window, 0, (plan->size - window) * sizeof(cvec));
    transform(plan, plan->work);
    for (size_t i = 0; i < plan->size; i++) {
        cvec x = rotated(load_complex(plan->work, i), plan->response + 2 * i);
        store_complex(plan->second_work, plan->frequency[i], (cvec){x.re, -x.im});
    }
}

/* Writes LANES columns of a tile. */
static void magnitudes(const fft_plan *plan, frame_source source, float *tile) {
    size_t last = plan->pass_count - 1;
    bool direct = plan->size == plan->framing.window;
    float *work = direct ? plan->work : plan->second_work;
    if (direct)
        WITH_RADIX(plan->passes[0].radix, first_pass, plan, source);
    else
        bluestein(plan, source);
    middle_passes(plan, direct ? 1 : 0, last, work);
    WITH_RADIX(plan->passes[last].radix, last_pass, plan, work, tile);
}

#endif
