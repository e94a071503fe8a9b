/* A point behind a still echo, as each kind of range radar records it. */
#include "check.h"

enum { SWEEPS = 203, VALUES = 50, BINS = 40, ANTENNAS = 2, FRAME = 2 * BINS };
static const double PLACE = 0.3125, DOPPLER = 0.105; /* the middles of bins 12 and 30 */

static float *record(uint32_t kind) {
    float *iq = floats(2 * SWEEPS * ANTENNAS * VALUES);
    for (size_t i = 0; i < SWEEPS * ANTENNAS * VALUES; i++) {
        double n = (double)(i % VALUES), turn = DOPPLER * (double)(i / VALUES / ANTENNAS);
        double near = exp(-pow(n - PLACE * VALUES, 2) / 4), level = 1, cycles = turn - PLACE * n;
        if (kind == QUORAD_PROFILES || kind == QUORAD_PULSES)
            level = near, cycles = turn + (kind == QUORAD_PULSES ? n / 4 : 0);
        double sign = kind == QUORAD_CHIRPS ? -1 : kind != QUORAD_PULSES;
        iq[2 * i] = (float)(level * cos(TAU * cycles) + 30 * cos(n));
        iq[2 * i + 1] = (float)(sign * level * sin(TAU * cycles));
    }
    return iq;
}

static size_t run(const quorad_ranging *s, quorad_simd simd, const float *iq, size_t frame,
                  size_t chunk, float *out) {
    quorad_ranger *ranger = quorad_ranger_init(object_memory(quorad_ranger_size(s)), s, simd);
    size_t made = 0;
    for (size_t at = (size_t)quorad_ranger_seek(ranger, frame); at < SWEEPS; at += chunk) {
        size_t count = chunk < SWEEPS - at ? chunk : SWEEPS - at;
        size_t some =
            quorad_range(ranger, iq + 2 * ANTENNAS * VALUES * at, count, out + made * FRAME);
        CHECK((double)some <= (double)(count + 1) / s->hop + 1);
        made += some;
    }
    size_t last = quorad_ranger_finish(ranger, out + made * FRAME);
    CHECK((double)last <= (s->clutter + s->window) / s->hop + 1);
    return made + last;
}

static size_t strongest(const float *bins) {
    size_t best = 0;
    for (size_t bin = 0; bin < BINS; bin++)
        best = bins[bin] > bins[best] ? bin : best;
    return best;
}

static void check_kind(uint32_t kind, double hop, quorad_simd simd) {
    CASE("kind %u, hop %g, simd %d", kind, hop, simd);
    quorad_ranging s = {kind, ANTENNAS, VALUES, 10, 21, BINS, 1, 0.2, hop};
    size_t most = (size_t)(SWEEPS / hop) + 1, middle = most / 2;
    float *iq = record(kind), *whole = floats(most * FRAME), *other = floats(most * FRAME);
    size_t count = run(&s, simd, iq, 0, SWEEPS, whole);
    CHECK(count == most - 1 || count == most);
    CHECK(strongest(whole + middle * FRAME) == 12 &&
          strongest(whole + middle * FRAME + BINS) == 30);
    CHECK(run(&s, simd, iq, 0, 3, other) == count);
    CHECK(!memcmp(whole, other, count * FRAME * sizeof *whole));
    CHECK(run(&s, simd, iq, middle, 7, other) == count - middle);
    for (size_t i = 0; i < (count - middle) * FRAME; i++)
        CHECK(near(other[i], whole[middle * FRAME + i], 1e-3));

    iq[2 * ANTENNAS * VALUES * (SWEEPS / 2) + 5] = INFINITY;
    run(&s, simd, iq, 0, 16, other);
    CHECK(isnan(other[middle * FRAME]) && !isnan(other[0]) && !isnan(other[(count - 1) * FRAME]));
    for (size_t i = 0; i < count * FRAME; i++)
        CHECK(isnan(other[i]) || near(other[i], whole[i], 1e-3));
    release_all();
}

int main(void) {
    EACH_SIMD(simd) {
        for (uint32_t kind = QUORAD_PROFILES; kind <= QUORAD_PULSES; kind++) {
            check_kind(kind, 0.7, simd);
            check_kind(kind, 6.25, simd);
            check_kind(kind, 30, simd);
        }
    }
    CHECK(!quorad_ranger_size(&(quorad_ranging){4, 1, 8, 1, 8, 8, 1, 0.5, 1}));
    CHECK(!quorad_ranger_size(&(quorad_ranging){0, 1, 8, 1, 8, 8, 1, 0.5, NAN}));
    CHECK(!quorad_ranger_size(&(quorad_ranging){0, 1, 8, UINT32_MAX, 8, 8, 1, 0.5, 1}));
}
