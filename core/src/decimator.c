/* The frequency shift is folded into the taps, and only the outputs that are kept are computed. */
#include <string.h>

#include "lowpass.h"
#include "simd/routines.h"

struct quorad_decimator {
    const routines *run;
    size_t factor;
    size_t taps;
    float *re, *im; /* oldest sample first */
    float *seam;    /* the last taps - 1 samples, then room for as many new ones */
    size_t due;     /* the next output ends on this sample of the next chunk */
    double phasor[2], step[2];
};

static quorad_decimator *lay_out(quorad_decimator *d, uint32_t factor, arena *memory) {
    quorad_decimator *home = arena_take(memory, sizeof *d);
    d->factor = factor;
    d->taps = (LOWPASS_SPAN * d->factor + 15) / 16 * 16;
    d->re = arena_floats(memory, d->taps);
    d->im = arena_floats(memory, d->taps);
    d->seam = arena_floats(memory, 4 * d->taps);
    return home;
}

size_t quorad_decimator_size(uint32_t factor) {
    if (factor < 1 || factor > QUORAD_MAX_FACTOR)
        return 0;
    arena counted = arena_at(NULL);
    lay_out(&(quorad_decimator){0}, factor, &counted);
    return arena_size(&counted);
}

static void design_taps(quorad_decimator *d, double shift) {
    double gain = 0;
    for (size_t age = 0; age < d->taps; age++) {
        double t = (double)age / (double)d->factor - LOWPASS_SPAN / 2;
        float tap = d->factor == 1 ? t == 0 : (float)lowpass(t); /* at 1 nothing can alias */
        d->re[d->taps - 1 - age] = tap;
        gain += (double)tap;
    }
    for (size_t age = 0; age < d->taps; age++) {
        size_t at = d->taps - 1 - age;
        double tap = (double)d->re[at] / gain, angle = 2 * PI * shift * (double)age;
        d->re[at] = (float)(tap * cos(angle));
        d->im[at] = (float)(tap * sin(angle));
    }
}

quorad_decimator *quorad_decimator_init(void *memory, uint32_t factor, double shift,
                                        quorad_simd simd) {
    quorad_decimator d = {.run = quorad_routines(simd), .phasor = {1, 0}};
    if (!quorad_decimator_size(factor) || !within(shift, -0.5, 0.5) || !d.run)
        return NULL;
    arena space = arena_at(memory);
    quorad_decimator *home = lay_out(&d, factor, &space);
    design_taps(&d, shift);
    memset(d.seam, 0, 2 * d.taps * sizeof(float));
    d.step[0] = cos(2 * PI * shift * factor);
    d.step[1] = -sin(2 * PI * shift * factor);
    *home = d;
    return home;
}

static void rotate(quorad_decimator *d, float *sample) {
    double c = d->phasor[0], s = d->phasor[1], re = (double)sample[0], im = (double)sample[1];
    sample[0] = (float)(re * c - im * s);
    sample[1] = (float)(re * s + im * c);
    d->phasor[0] = c * d->step[0] - s * d->step[1];
    d->phasor[1] = c * d->step[1] + s * d->step[0];
}

size_t quorad_decimate(quorad_decimator *d, const float *iq, size_t count, float *out) {
    const size_t pair = 2 * sizeof(float), history = d->taps - 1;
    const bool rotates = d->step[0] != 1 || d->step[1] != 0;
    size_t written = 0;
    if (count == 0)
        return 0;
    memcpy(d->seam + 2 * history, iq, fewer(count, history) * pair);
    for (; d->due < count; d->due += d->factor, written++) {
        const float *oldest = d->due < history ? d->seam + 2 * d->due : iq + 2 * (d->due - history);
        d->run->filter(oldest, d->re, d->im, d->taps, out + 2 * written);
        if (rotates)
            rotate(d, out + 2 * written);
    }
    d->due -= count;
    memmove(d->seam, count < history ? d->seam + 2 * count : iq + 2 * (count - history),
            history * pair);
    return written;
}
