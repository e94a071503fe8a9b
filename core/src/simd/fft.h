/* The power spectra of LANES frames at once. With a frame in each lane no shuffles are needed. */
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

INLINE void first_pass(int radix, const fft_plan *plan, frame_source source) {
    size_t span = plan->passes[0].span;
    for (size_t j = 0; j < span; j++) {
        cvec x[8];
        UNROLLED
        for (size_t q = 0; q < (size_t)radix; q++)
            x[q] = scaled(sample(source, j + q * span), plan->first_taper[j * (size_t)radix + q]);
        dft(x, radix);
        UNROLLED
        for (size_t q = 0; q < (size_t)radix; q++)
            store_complex(plan->work, j + q * span, x[q]);
    }
}

INLINE void butterfly(int radix, const float *work, size_t span, const float *twiddles, cvec *x) {
    x[0] = load_complex(work, 0);
    UNROLLED
    for (size_t q = 1; q < (size_t)radix; q++)
        x[q] = rotated(load_complex(work, q * span), twiddles + 2 * (q - 1));
    dft(x, radix);
}

INLINE void middle_pass(int radix, const fft_pass *pass, size_t size, float *work) {
    size_t span = pass->span;
    const float *twiddles = pass->twiddles;
    for (size_t start = 0; start < size; start += span * (size_t)radix) {
        for (size_t j = start; j < start + span; j++) {
            cvec x[8];
            butterfly(radix, work + 2 * LANES * j, span, twiddles, x);
            UNROLLED
            for (size_t q = 0; q < (size_t)radix; q++)
                store_complex(work, j + q * span, x[q]);
        }
        twiddles += 2 * (radix - 1);
    }
}

INLINE void last_pass(int radix, const fft_plan *plan, const float *work, float *tile) {
    const float *twiddles = plan->passes[plan->pass_count - 1].twiddles;
    for (size_t start = 0; start < plan->size; start += (size_t)radix) {
        cvec x[8];
        butterfly(radix, work + 2 * LANES * start, 1, twiddles, x);
        UNROLLED
        for (size_t q = 0; q < (size_t)radix; q++)
            store(tile + TILE * plan->rows[start + q], x[q].re * x[q].re + x[q].im * x[q].im);
        twiddles += 2 * (radix - 1);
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

/* Writes LANES columns of a tile. The roots are left to its reader: here they stall the FFT. */
static void powers(const fft_plan *plan, frame_source source, float *tile) {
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
