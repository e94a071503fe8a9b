/* Range profiles, less their moving mean, become power by range and by Doppler.
 *
 * The Doppler spectrum is each range bin's periodogram, added over the bins. No bin is transformed
 * for it. By the Wiener-Khinchin theorem that sum is the transform of the summed autocorrelation,
 *
 *   P(f) = sum over m, n of w[m] w[n] R[m][n] exp(-2 pi j f (m - n)),  R[m][n] = x[m] . conj(x[n]),
 *
 * so each sweep costs one dot product with each of the window's sweeps before it. */
#include <math.h>
#include <string.h>

#include "numbers.h"
#include "profiler.h"

enum { MAX_WINDOW = 1024, MAX_BINS = 1024, MAX_HELD = 1 << 26 };

/* Sweeps are counted from the recording's start. A profile is `width` I, then as many Q. */
struct quorad_ranger {
    quorad_ranging settings;
    profiler profiler;
    size_t width;         /* every antenna's bins, padded with zeros */
    size_t span;          /* sweeps in the clutter's mean */
    size_t ahead;         /* sweeps in a window, after its middle */
    size_t looks_a_frame; /* windows, which overlap by half at least */

    float *fresh;    /* [lanes] profiles */
    float *raw;      /* a ring of `span` profiles */
    double *sums;    /* of those from `oldest` on */
    double *renewed; /* of those in this turn of the ring; it replaces `sums` and their rounding */
    float *moving;   /* a ring of `window` profiles, without clutter */
    float *products; /* complex [window][window]: a ring of the rows of R, by lag */
    float *taper;    /* [window] */
    float *turns;    /* [bins] complex [window]: from lags to a Doppler bin */
    float *power;    /* [width], added up for the frame in hand, as are the lags */
    float *lags;     /* complex [window] */

    uint64_t origin, oldest, taken, cleaned, lost_until;
    uint64_t frame, look;
    size_t powers; /* how many sweeps `power` holds */
    bool spoilt;
    float *out;
};

static bool valid(const quorad_ranging *s) {
    return s->kind <= QUORAD_PULSES && within(s->antennas, 1, QUORAD_MAX_ANTENNAS) &&
           within(s->values, 1, QUORAD_MAX_SWEEP) && within(s->window, 2, MAX_WINDOW) &&
           within(s->bins, 1, MAX_BINS) && s->reach > 0 && s->reach <= 1 &&
           within(s->doppler, 0, 0.5) && within(s->hop, 1.0 / 256, 1e6) &&
           (2.0 * s->clutter + s->window) * s->antennas * s->values <= MAX_HELD;
}

static quorad_ranger *lay_out(quorad_ranger *r, const quorad_ranging *s, arena *memory) {
    quorad_ranger *home = arena_take(memory, sizeof *r);
    *r = (quorad_ranger){.settings = *s,
                         .span = 2 * (size_t)s->clutter + 1,
                         .ahead = (s->window - 1) / 2,
                         .looks_a_frame = (size_t)ceil(2 * s->hop / s->window)};
    quorad_profiler_lay_out(&r->profiler, s, memory);
    r->width = (s->antennas * r->profiler.kept + 15) / 16 * 16;
    uint64_t profile = 2 * r->width;
    r->fresh = arena_floats(memory, WIDEST_LANES * profile);
    r->raw = arena_floats(memory, r->span * profile);
    r->sums = arena_take(memory, profile * sizeof *r->sums);
    r->renewed = arena_take(memory, profile * sizeof *r->renewed);
    r->moving = arena_floats(memory, s->window * profile);
    r->products = arena_floats(memory, 2 * s->window * s->window);
    r->taper = arena_floats(memory, s->window);
    r->turns = arena_floats(memory, 2 * s->bins * s->window);
    r->power = arena_floats(memory, r->width);
    r->lags = arena_floats(memory, 2 * s->window);
    return home;
}

size_t quorad_ranger_size(const quorad_ranging *ranging) {
    if (!valid(ranging))
        return 0;
    arena counted = arena_at(NULL);
    lay_out(&(quorad_ranger){0}, ranging, &counted);
    return arena_size(&counted);
}

static void fill_tables(quorad_ranger *r) {
    size_t window = r->settings.window, bins = r->settings.bins;
    for (size_t n = 0; n < window; n++)
        r->taper[n] = (float)(0.54 - 0.46 * cos(2 * PI * (double)n / (double)(window - 1)));
    float sum = sum_of(r->taper, window);
    for (size_t n = 0; n < window; n++)
        r->taper[n] /= sum;
    double step = 4 * PI * r->settings.doppler / (double)bins; /* radians a sweep */
    for (size_t bin = 0; bin < bins; bin++) {
        for (size_t lag = 0; lag < window; lag++) {
            /* The cosine averages the bin's two halves, so that no line is lost between bins. */
            double gain = (lag ? 2 : 1) * cos(step * (double)lag / 4) / (double)r->looks_a_frame;
            double angle = step * (double)lag * ((double)bin + 0.5 - (double)bins / 2);
            r->turns[2 * (bin * window + lag)] = (float)(gain * cos(angle));
            r->turns[2 * (bin * window + lag) + 1] = (float)(gain * sin(angle));
        }
    }
}

quorad_ranger *quorad_ranger_init(void *memory, const quorad_ranging *ranging, quorad_simd simd) {
    const routines *run = quorad_routines(simd);
    if (!quorad_ranger_size(ranging) || !run)
        return NULL;
    arena space = arena_at(memory);
    quorad_ranger laid_out, *r = lay_out(&laid_out, ranging, &space);
    *r = laid_out;
    quorad_profiler_fill(&r->profiler, run);
    fill_tables(r);
    quorad_ranger_seek(r, 0);
    return r;
}

static uint64_t first_sweep(const quorad_ranger *r, uint64_t frame) {
    return (uint64_t)((double)frame * r->settings.hop + 0.5);
}

static void clear_frame(quorad_ranger *r) {
    memset(r->power, 0, r->width * sizeof *r->power);
    memset(r->lags, 0, 2 * r->settings.window * sizeof *r->lags);
    r->powers = 0;
    r->spoilt = false;
}

uint64_t quorad_ranger_seek(quorad_ranger *r, uint64_t frame) {
    size_t window = r->settings.window, profile = 2 * r->width;
    uint64_t first = first_sweep(r, frame), lead = r->settings.clutter + window;
    r->origin = r->oldest = r->taken = r->cleaned = first > lead ? first - lead : 0;
    r->lost_until = 0;
    r->frame = frame;
    r->look = frame * r->looks_a_frame;
    memset(r->fresh, 0, WIDEST_LANES * profile * sizeof *r->fresh);
    memset(r->sums, 0, profile * sizeof *r->sums);
    memset(r->renewed, 0, profile * sizeof *r->renewed);
    memset(r->moving, 0, window * profile * sizeof *r->moving);
    memset(r->products, 0, 2 * window * window * sizeof *r->products);
    clear_frame(r);
    return r->origin;
}

/* A sweep's profile without clutter. The ring runs backwards, so earlier sweeps follow it. */
static float *moving_profile(const quorad_ranger *r, uint64_t sweep) {
    return r->moving + (r->settings.window - 1 - sweep % r->settings.window) * 2 * r->width;
}

static void add_power(quorad_ranger *r, uint64_t sweep) {
    const float *restrict x = moving_profile(r, sweep);
    float *restrict power = r->power;
    for (size_t i = 0, width = r->width; i < width; i++)
        power[i] += x[i] * x[i] + x[width + i] * x[width + i];
    r->powers++;
    r->spoilt |= sweep < r->lost_until;
}

/* Adds the autocorrelation of the window that ends with the newest sweep. */
static void add_look(quorad_ranger *r) {
    size_t window = r->settings.window;
    for (size_t m = 0; m < window; m++) {
        const float *restrict by_lag = r->products + (r->cleaned + m) % window * 2 * window;
        float *restrict lags = r->lags;
        for (size_t lag = 0; lag <= m; lag++) {
            float weight = r->taper[m] * r->taper[m - lag];
            lags[2 * lag] += weight * by_lag[2 * lag];
            lags[2 * lag + 1] += weight * by_lag[2 * lag + 1];
        }
    }
    r->look++;
}

/* The mean power in a range bin: interpolated from a coarser profile, averaged from a finer. */
static float power_at_range(const quorad_ranger *r, size_t bin) {
    double step = r->settings.reach * (double)r->profiler.bins / r->settings.bins;
    float last = (float)(r->profiler.kept - 1), half = larger((float)step / 2 + 0.75f, 1);
    float middle = smaller((float)(((double)bin + 0.5) * step), last), sum = 0, weights = 0;
    for (int at = (int)larger(middle - half + 1, 0); (float)at <= smaller(middle + half, last);
         at++) {
        float weight = 1 - fabsf((float)at - middle) / half;
        sum += weight * r->power[at];
        weights += weight;
    }
    return sum / (weights * (float)r->powers);
}

static void write_frame(quorad_ranger *r) {
    size_t bins = r->settings.bins, kept = r->profiler.kept, lags = 2 * r->settings.window;
    for (size_t antenna = 1; antenna < r->settings.antennas; antenna++)
        for (size_t i = 0; i < kept; i++)
            r->power[i] += r->power[antenna * kept + i];
    for (size_t bin = 0; bin < bins; bin++) {
        float by_doppler = r->profiler.run->dot(r->lags, r->turns + bin * lags, lags);
        r->out[bin] = r->spoilt ? NAN : sqrtf(power_at_range(r, bin));
        r->out[bins + bin] = r->spoilt ? NAN : sqrtf(larger(by_doppler, 0));
    }
    r->out += 2 * bins;
    r->frame++;
    clear_frame(r);
}

/* Does what is due now that `sweep` is in the middle of the window. */
static void reach_sweep(quorad_ranger *r, uint64_t sweep) {
    if (sweep >= first_sweep(r, r->frame))
        add_power(r, sweep);
    for (;;) {
        double due = ((double)r->look + 0.5) * r->settings.hop / (double)r->looks_a_frame;
        bool looking = r->look < (r->frame + 1) * r->looks_a_frame;
        if (looking ? (uint64_t)due > sweep : first_sweep(r, r->frame + 1) > sweep + 1)
            return;
        if (looking) {
            add_look(r);
            continue;
        }
        if (!r->powers)
            add_power(r, sweep);
        write_frame(r);
    }
}

/* Takes the clutter from the next sweep, which past the input's end is zero, and correlates it. */
static void clean_next(quorad_ranger *r) {
    size_t window = r->settings.window, profile = 2 * r->width;
    size_t slot = (size_t)(r->cleaned % window);
    float *restrict x = moving_profile(r, r->cleaned);
    const float *restrict raw = r->raw + r->cleaned % r->span * profile;
    const double *restrict sums = r->sums;
    double share = r->settings.clutter ? 1 / (double)(r->taken - r->oldest) : 0;
    if (r->cleaned < r->taken)
        for (size_t i = 0; i < profile; i++)
            x[i] = raw[i] - (float)(sums[i] * share);
    else
        memset(x, 0, profile * sizeof *x);
    float *by_lag = r->products + slot * 2 * window;
    r->profiler.run->correlate(x, x, slot + 1, r->width, by_lag);
    r->profiler.run->correlate(x, r->moving, window - 1 - slot, r->width, by_lag + 2 * (slot + 1));
    if (r->cleaned++ >= r->origin + r->ahead)
        reach_sweep(r, r->cleaned - 1 - r->ahead);
}

static void drop_oldest(quorad_ranger *r) {
    const float *restrict raw = r->raw + r->oldest++ % r->span * 2 * r->width;
    double *restrict sums = r->sums;
    for (size_t i = 0, profile = 2 * r->width; i < profile; i++)
        sums[i] -= (double)raw[i];
}

static void take_profile(quorad_ranger *r, const float *restrict fresh) {
    size_t profile = 2 * r->width;
    if (r->taken - r->oldest == r->span)
        drop_oldest(r);
    float *restrict raw = r->raw + r->taken++ % r->span * profile;
    double *restrict sums = r->sums, *restrict renewed = r->renewed;
    for (size_t i = 0; i < profile; i++) {
        sums[i] += (double)(raw[i] = fresh[i]);
        renewed[i] += (double)fresh[i];
    }
    if (r->taken % r->span == 0) {
        memcpy(sums, renewed, profile * sizeof *sums);
        memset(renewed, 0, profile * sizeof *renewed);
    }
    if (r->taken > r->cleaned + r->settings.clutter)
        clean_next(r);
}

size_t quorad_range(quorad_ranger *r, const float *iq, size_t count, float *frames) {
    const quorad_ranging *s = &r->settings;
    size_t step = 2 * (size_t)s->antennas * s->values, profile = 2 * r->width;
    uint64_t before = r->frame;
    r->out = frames;
    for (size_t some; (some = fewer(count, r->profiler.run->lanes)); count -= some) {
        for (size_t antenna = 0; antenna < s->antennas; antenna++)
            quorad_profile(
                &r->profiler, iq + 2 * antenna * s->values, step, some,
                (profile_rows){r->fresh + antenna * r->profiler.kept, profile, r->width});
        for (float *fresh = r->fresh; fresh < r->fresh + some * profile; fresh += profile) {
            if (!all_within(iq, step, -quorad_max_value, quorad_max_value)) {
                memset(fresh, 0, profile * sizeof *fresh);
                r->lost_until = r->taken + s->clutter + s->window / 2 + 1;
            }
            take_profile(r, fresh);
            iq += step;
        }
    }
    return (size_t)(r->frame - before);
}

size_t quorad_ranger_finish(quorad_ranger *r, float *frames) {
    uint64_t before = r->frame;
    r->out = frames;
    while (r->taken > r->origin && r->cleaned < r->taken + r->ahead) {
        if (r->cleaned < r->taken && r->cleaned > r->oldest + r->settings.clutter)
            drop_oldest(r);
        clean_next(r);
    }
    return (size_t)(r->frame - before);
}
