/* The frequency shift is folded into the taps, and only the outputs that are kept are computed. */
#include <string.h>

#include "lowpass.h"
#include "simd/routines.h"

struct quorad_decimator {
    const routines *run;
    filter_taps taps;
    float *seam; /* the last taps - 1 samples, then room for as many new ones */
    size_t due;  /* the next output ends on this sample of the next chunk */
    double phasor[2], step[2];
};

static quorad_decimator *lay_out(quorad_decimator *d, uint32_t factor, arena *memory) {
    quorad_decimator *home = arena_take(memory, sizeof *d);
    size_t count = (LOWPASS_SPAN * (size_t)factor + 15) / 16 * 16;
    d->taps = (filter_taps){.count = count, .factor = factor};
    d->taps.re = arena_floats(memory, 2 * count);
    d->taps.im = arena_floats(memory, 2 * count);
    d->seam = arena_floats(memory, 4 * count);
    return home;
}

size_t quorad_decimator_size(uint32_t factor) {
    if (factor < 1 || factor > QUORAD_MAX_FACTOR)
        return 0;
    arena counted = arena_at(NULL);
    lay_out(&(quorad_decimator){0}, factor, &counted);
    return arena_size(&counted);
}

static void design_taps(filter_taps *taps, double shift) {
    double gain = 0;
    for (size_t age = 0; age < taps->count; age++) {
        double t = (double)age / (double)taps->factor - LOWPASS_SPAN / 2;
        float tap = taps->factor == 1 ? t == 0 : (float)lowpass(t); /* at 1 nothing can alias */
        taps->re[2 * (taps->count - 1 - age)] = tap;
        gain += (double)tap;
    }
    for (size_t age = 0; age < taps->count; age++) {
        size_t at = 2 * (taps->count - 1 - age);
        double tap = (double)taps->re[at] / gain, angle = 2 * PI * shift * (double)age;
        taps->re[at] = taps->re[at + 1] = (float)(tap * cos(angle));
        taps->im[at] = taps->im[at + 1] = (float)(tap * sin(angle));
    }
    taps->shifts = shift != 0;
}

quorad_decimator *quorad_decimator_init(void *memory, uint32_t factor, double shift,
                                        quorad_simd simd) {
    quorad_decimator d = {.run = quorad_routines(simd), .phasor = {1, 0}};
    if (!quorad_decimator_size(factor) || !within(shift, -0.5, 0.5) || !d.run)
        return NULL;
    arena space = arena_at(memory);
    quorad_decimator *home = lay_out(&d, factor, &space);
    design_taps(&d.taps, shift);
    memset(d.seam, 0, 2 * d.taps.count * sizeof(float));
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

/* Computes the outputs that end before sample `stop`. One that ended on `first` would begin at iq.
 */
static size_t filter_until(quorad_decimator *d, const float *iq, size_t first, size_t stop,
                           float *out) {
    size_t outputs = d->due < stop ? (stop - d->due - 1) / d->taps.factor + 1 : 0;
    if (outputs)
        d->run->filter(&d->taps, iq + 2 * (d->due - first), outputs, out);
    d->due += outputs * d->taps.factor;
    return outputs;
}

size_t quorad_decimate(quorad_decimator *d, const float *iq, size_t count, float *out) {
    const size_t pair = 2 * sizeof(float), history = d->taps.count - 1;
    if (count == 0)
        return 0;
    memcpy(d->seam + 2 * history, iq, fewer(count, history) * pair);
    size_t written = filter_until(d, d->seam, 0, fewer(count, history), out);
    written += filter_until(d, iq, history, count, out + 2 * written);
    for (size_t n = 0; d->taps.shifts && n < written; n++)
        rotate(d, out + 2 * n);
    d->due -= count;
    memmove(d->seam, count < history ? d->seam + 2 * count : iq + 2 * (count - history),
            history * pair);
    return written;
}
