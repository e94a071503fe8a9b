/* A whole ratio is the decimator's alone. Any other is first decimated to under four times the
 * output rate, where interpolating each output from a table of the same filter costs little. */
#include <string.h>

#include "arena.h"
#include "lowpass.h"
#include "quorad.h"

enum { TABLE_STEPS = 64, TABLE_SIZE = LOWPASS_SPAN / 2 * TABLE_STEPS + 2, RING = 64, BATCH = 96 };

struct quorad_resampler {
    quorad_decimator *decimator; /* NULL at a factor of 1 */
    size_t factor;
    size_t settling; /* decimated samples still to drop */
    double step;     /* decimated samples between outputs; 1 needs no interpolation */
    double reach;    /* of the filter to each side, in decimated samples */
    float *table;
    float *ring;
    uint64_t received, sent;
};

static quorad_resampler *lay_out(quorad_resampler *r, double ratio, arena *memory) {
    quorad_resampler *home = arena_take(memory, sizeof *r);
    /* A model states its rate as a float32. */
    bool whole = fabs(ratio - round(ratio)) < 2e-7 * ratio;
    r->factor = (size_t)(whole ? round(ratio) : fmax(1, floor(ratio / 2)));
    r->step = whole ? 1 : ratio / (double)r->factor;
    if (r->factor > 1)
        r->decimator = arena_take(memory, quorad_decimator_size((uint32_t)r->factor));
    if (!whole) {
        r->reach = LOWPASS_SPAN / 2 * fmax(1, r->step);
        r->table = arena_floats(memory, TABLE_SIZE);
        r->ring = arena_floats(memory, 2 * RING);
    }
    return home;
}

size_t quorad_resampler_size(double ratio) {
    if (!within(ratio, 1.0 / 64, QUORAD_MAX_FACTOR))
        return 0;
    arena counted = arena_at(NULL);
    lay_out(&(quorad_resampler){0}, ratio, &counted);
    return arena_size(&counted);
}

quorad_resampler *quorad_resampler_init(void *memory, double ratio, quorad_simd simd) {
    if (!quorad_resampler_size(ratio) || !quorad_simd_available(simd))
        return NULL;
    quorad_resampler r = {0};
    arena space = arena_at(memory);
    quorad_resampler *home = lay_out(&r, ratio, &space);
    if (r.decimator) {
        r.decimator = quorad_decimator_init(r.decimator, (uint32_t)r.factor, 0, simd);
        r.settling = LOWPASS_SPAN;
    }
    for (int i = 0; r.table && i < TABLE_SIZE; i++)
        r.table[i] = (float)lowpass((double)i / TABLE_STEPS);
    *home = r;
    return home;
}

double quorad_resampler_position(const quorad_resampler *r, double index) {
    double dropped = r->decimator ? LOWPASS_SPAN / 2 : 0;
    return (dropped + r->reach + index * r->step) * (double)r->factor;
}

static void interpolate(const quorad_resampler *r, double oldest, float *out) {
    uint64_t first = (uint64_t)ceil(oldest);
    float scale = (float)(LOWPASS_SPAN / 2 * TABLE_STEPS / r->reach);
    float offset = (float)((double)first - oldest - r->reach), re = 0, im = 0, gain = 0;
    for (uint64_t n = first; n < r->received; n++, offset++) {
        float at = fabsf(offset) * scale;
        size_t step = fewer((size_t)at, TABLE_SIZE - 2);
        float tap = r->table[step] + (at - (float)step) * (r->table[step + 1] - r->table[step]);
        re += tap * r->ring[2 * (n % RING)];
        im += tap * r->ring[2 * (n % RING) + 1];
        gain += tap;
    }
    /* An exact gain at 0 Hz keeps the leakage from being modulated into the band. */
    out[0] = re / gain;
    out[1] = im / gain;
}

static size_t pass_on(quorad_resampler *r, const float *iq, size_t count, float *out) {
    if (!r->table) {
        memcpy(out, iq, 2 * count * sizeof *iq);
        return count;
    }
    size_t written = 0;
    for (size_t n = 0; n < count; n++) {
        memcpy(r->ring + 2 * (r->received++ % RING), iq + 2 * n, 2 * sizeof *iq);
        while ((double)r->sent * r->step + 2 * r->reach <= (double)r->received)
            interpolate(r, (double)r->sent++ * r->step, out + 2 * written++);
    }
    return written;
}

size_t quorad_resample(quorad_resampler *r, const float *iq, size_t count, float *out) {
    if (!r->decimator)
        return count ? pass_on(r, iq, count, out) : 0;
    size_t written = 0;
    for (size_t done = 0; done < count; done += BATCH * r->factor) {
        float batch[2 * BATCH];
        size_t chunk = fewer(count - done, BATCH * r->factor);
        size_t made = quorad_decimate(r->decimator, iq + 2 * done, chunk, batch);
        size_t dropped = fewer(made, r->settling);
        r->settling -= dropped;
        written += pass_on(r, batch + 2 * dropped, made - dropped, out + 2 * written);
    }
    return written;
}
