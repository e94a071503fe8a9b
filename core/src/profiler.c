#include "profiler.h"

#include <math.h>
#include <string.h>

#include "numbers.h"

void quorad_profiler_lay_out(profiler *p, const quorad_ranging *ranging, arena *memory) {
    *p = (profiler){.kind = ranging->kind, .values = ranging->values, .bins = ranging->values};
    if (p->kind != QUORAD_PROFILES) {
        /* Padding to twice the length keeps a peak from falling between two bins. */
        uint32_t size = quorad_fft_size((p->kind == QUORAD_PULSES ? 1 : 2) * ranging->values);
        quorad_fft_lay_out(&p->plan, &(quorad_framing){size, size, 0, size, 0}, memory);
        p->taper = arena_floats(memory, p->values);
        p->places = arena_take(memory, size * sizeof *p->places);
        if (p->kind == QUORAD_PULSES)
            p->spectrum = arena_floats(memory, 2 * size * WIDEST_LANES);
        else
            p->bins = size;
    }
    p->kept = fewer((size_t)(ranging->reach * (double)p->bins) + 2, p->bins);
}

void quorad_profiler_fill(profiler *p, const routines *run) {
    p->run = run;
    if (p->kind == QUORAD_PROFILES)
        return;
    quorad_fft_fill(&p->plan);
    for (uint32_t place = 0; place < p->plan.size; place++)
        p->places[p->plan.rows[place]] = (uint16_t)place;
    /* Hann's taper keeps the side lobes of the wall's echo off the person. Its sum is 1. */
    double steps = (double)p->values + 1;
    for (size_t n = 0; n < p->values; n++)
        p->taper[n] =
            p->spectrum ? 1 : (float)((1 - cos(2 * PI * (double)(n + 1) / steps)) / steps);
}

/* From a spectrum, the conjugate of the signal that has only its positive frequencies. */
static const float *analytic_conjugate(profiler *p) {
    size_t lanes = p->run->lanes, size = p->plan.size;
    memset(p->spectrum, 0, 2 * size * lanes * sizeof *p->spectrum);
    for (size_t k = 0; k <= size / 2; k++) {
        float gain = (k == 0 || k == size / 2 ? 1.0f : 2.0f) / (float)size;
        const float *from = p->plan.work + 2 * lanes * p->places[k];
        for (size_t i = 0; i < 2 * lanes; i++)
            p->spectrum[2 * lanes * k + i] = (i < lanes ? gain : -gain) * from[i];
    }
    p->run->transform(&p->plan, p->spectrum);
    return p->spectrum;
}

/* Turns sweeps into profiles. An inverse FFT is the conjugate of the conjugate's FFT. */
static void transform_sweeps(profiler *p, const float *iq, size_t step, size_t count,
                             profile_rows out) {
    size_t lanes = p->run->lanes;
    float *work = p->plan.work, sign = p->kind == QUORAD_SWEEPS ? -1 : 1;
    memset(work, 0, 2 * p->plan.size * lanes * sizeof *work);
    for (size_t n = 0; n < p->values; n++) {
        float *to = work + 2 * lanes * n, taper = p->taper[n];
        for (size_t lane = 0; lane < count; lane++) {
            to[lane] = taper * iq[lane * step + 2 * n];
            to[lanes + lane] = sign * taper * iq[lane * step + 2 * n + 1];
        }
    }
    p->run->transform(&p->plan, work);
    const float *conjugate = p->spectrum ? analytic_conjugate(p) : work;
    for (size_t lane = 0; lane < count; lane++) {
        float *row = out.first + lane * out.step;
        for (size_t bin = 0; bin < p->kept; bin++) {
            const float *from = conjugate + 2 * lanes * p->places[bin] + lane;
            row[bin] = from[0];
            row[out.width + bin] = -from[lanes];
        }
    }
}

void quorad_profile(profiler *p, const float *iq, size_t step, size_t count, profile_rows out) {
    if (p->kind != QUORAD_PROFILES) {
        transform_sweeps(p, iq, step, count, out);
        return;
    }
    for (size_t sweep = 0; sweep < count; sweep++, iq += step, out.first += out.step) {
        for (size_t bin = 0; bin < p->kept; bin++) {
            out.first[bin] = iq[2 * bin];
            out.first[out.width + bin] = iq[2 * bin + 1];
        }
    }
}
