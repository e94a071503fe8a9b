/* The hot loops. routines.c is built once for each instruction set, and each build fills a table.
 */
#ifndef QUORAD_ROUTINES_H
#define QUORAD_ROUTINES_H

#include "../fft_plan.h"
#include "quorad.h"

#if defined(QUORAD_HAS_AVX512)
enum { WIDEST_LANES = 16 };
#elif defined(QUORAD_HAS_NEON)
enum { WIDEST_LANES = 4 };
#else
enum { WIDEST_LANES = 1 };
#endif

typedef struct {
    size_t count;   /* a multiple of 16 */
    size_t factor;  /* samples between outputs */
    float *re, *im; /* oldest first, each twice: for I and for Q */
    bool shifts;    /* false if `im` is all zeros */
} filter_taps;

typedef struct {
    const float *values; /* [channel][times], the channels `stride` floats apart */
    size_t stride, times;
} padded_channels;

typedef struct {
    /* out[o] = the sum of iq[o * factor + n] * (re[n] + j im[n]) */
    void (*filter)(const filter_taps *taps, const float *iq, size_t outputs, float *out);
    float (*dot)(const float *a, const float *b, size_t count);
    /* out[k] = x times the conjugate of others[k], each `width` I and then as many Q. `width` is a
     * multiple of 16. */
    void (*correlate)(const float *x, const float *others, size_t count, size_t width, float *out);
    size_t lanes;
    /* In place, on complex [size][lanes]; the output is in the plan's own order. */
    void (*transform)(const fft_plan *plan, float *work);
    void (*spectrogram)(const fft_plan *plan, const float *iq, size_t frames, float *map);
    void (*project)(const fft_plan *plan, const float *iq, size_t frames, const float *weights,
                    size_t outputs, float *out);
    /* From a grid [planes][bands][times], writes `times` values of each channel, `stride` floats
     * apart. A frame far below `silence`, a share of the strongest, has no shape. */
    void (*fill_channels)(const quorad_recipe *recipe, const float *grid, float silence,
                          float log_duration, float *channels, size_t stride);
    /* changes = what rises above each band's usual level, and then above each frame's. */
    void (*find_changes)(const quorad_recipe *recipe, const float *grid, float *changes);
    /* Resamples both grids in place, at the pace that the first plane of `changes` sets.
     * `scratch` holds 2 * times + 1 floats. */
    void (*pace)(const quorad_recipe *recipe, float *grid, float *changes, float *scratch);
    /* What passes each kernel's threshold: its roots early and late, or itself in QUORAD_POOLS. */
    void (*pool_halves)(const quorad_kernel *kernels, size_t count, padded_channels in, float *out);
    void (*pool_thirds)(const quorad_kernel *kernels, size_t count, padded_channels in, float *out);
    bool (*encode)(const quorad_codebook *book, const double *p, size_t count, uint32_t *indices);
} routines;

extern const routines quorad_routines_scalar, quorad_routines_neon, quorad_routines_avx2,
    quorad_routines_avx512;

/* NULL if this build or this processor lacks the instruction set. */
const routines *quorad_routines(quorad_simd simd);

#endif
