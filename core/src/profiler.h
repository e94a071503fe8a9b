/* Turns one antenna's sweeps, chirps or pulses into range profiles. */
#ifndef QUORAD_PROFILER_H
#define QUORAD_PROFILER_H

#include "simd/routines.h"

typedef struct {
    const routines *run;
    uint32_t kind;
    size_t values;
    size_t bins; /* of a whole profile */
    size_t kept; /* the nearest of them, which cover the reach */
    fft_plan plan;
    float *taper;     /* [values] */
    uint16_t *places; /* [size]: where the transform leaves each frequency */
    float *spectrum;  /* pulses only: complex [size][lanes] */
} profiler;

/* Where profiles go: each `step` floats after the last, with its Q `width` floats after its I. */
typedef struct {
    float *first;
    size_t step, width;
} profile_rows;

void quorad_profiler_lay_out(profiler *p, const quorad_ranging *ranging, arena *memory);
void quorad_profiler_fill(profiler *p, const routines *run);
/* Of at most run->lanes sweeps, `step` floats apart. */
void quorad_profile(profiler *p, const float *iq, size_t step, size_t count, profile_rows out);

#endif
