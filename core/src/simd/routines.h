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
    /* out[o] = the sum of iq[o * factor + n] * (re[n] + j im[n]) */
    void (*filter)(const filter_taps *taps, const float *iq, size_t outputs, float *out);
    float (*dot)(const float *a, const float *b, size_t count);
    /* In place, on complex [size][lanes]; the output is in the plan's own order. */
    void (*transform)(const fft_plan *plan, float *work);
    void (*spectrogram)(const fft_plan *plan, const float *iq, size_t frames, float *map);
    void (*project)(const fft_plan *plan, const float *iq, size_t frames, const float *weights,
                    size_t outputs, float *out);
    /* Two features a kernel, from channels `stride` floats apart whose ends are padded. */
    void (*convolve)(const quorad_kernel *kernels, size_t count, const float *channels,
                     size_t stride, size_t times, float *features);
    bool (*encode)(const quorad_codebook *book, const double *p, size_t count, uint32_t *indices);
} routines;

extern const routines quorad_routines_scalar, quorad_routines_neon, quorad_routines_avx2,
    quorad_routines_avx512;

/* NULL if this build or this processor lacks the instruction set. */
const routines *quorad_routines(quorad_simd simd);

#endif
