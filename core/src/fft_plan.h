/* The tables of an in-place FFT, by decimation in time, that holds one frame in each vector
 * lane. A window with a prime factor above 7 goes through Bluestein's longer convolution. */
#ifndef QUORAD_FFT_PLAN_H
#define QUORAD_FFT_PLAN_H

#include "arena.h"
#include "quorad.h"

/* Frames in a tile, on every instruction set: the weights of plain features depend on it. A frugal
 * build takes no plain features, so it can work a frame at a time. */
enum { TILE = FRUGAL ? 1 : 16, MAX_PASSES = 9, SLIDES = 64 };

typedef struct {
    uint32_t radix;
    uint32_t span;   /* between the inputs of a butterfly */
    float *twiddles; /* complex [block][radix - 1], for the inputs of its butterflies */
} fft_pass;

typedef struct {
    quorad_framing framing;
    uint32_t size; /* of the transform */
    uint32_t pass_count;
    fft_pass passes[MAX_PASSES];
    float *taper;        /* [window] */
    float *first_taper;  /* the same, in the order in which the first pass reads samples */
    uint16_t *rows;      /* [size]: the tile row that each output position belongs in */
    float *work;         /* complex [size][lanes] */
    float *split;        /* the I and then the Q of one tile's samples, at a hop of 1 */
    float *tile;         /* [window + 1][TILE] powers; the last row takes unwanted outputs */
    uint16_t *frequency; /* Bluestein only, as are the rest: [size], of each output position */
    float *chirp;        /* complex [window], tapered */
    float *response;     /* complex [size], of the chirp filter, by output position */
    float *second_work;
    float *turns;   /* only where simd/sliding.h applies, as are the rest: complex [window] */
    float *slopes;  /* [window], only if detrending: the spectrum of a slope */
    float *halves;  /* complex [TILE / lanes][window + 2][lanes]: half spectra; a slope */
    float *changes; /* complex [SLIDES][TILE] */
} fft_plan;

static inline size_t fft_split_length(uint32_t window) {
    return (window + 2 * TILE - 2) / TILE * TILE;
}

/* A length, from `least` up, that needs no Bluestein. */
uint32_t quorad_fft_size(uint32_t least);
void quorad_fft_lay_out(fft_plan *plan, const quorad_framing *framing, arena *memory);
void quorad_fft_fill(fft_plan *plan);

#endif
