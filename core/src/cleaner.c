/* Cleans at a rate between the input's and the working one. There a click is still brief, and a
 * carrier some hundred Hz off has not yet been filtered away. */
#include <math.h>

#include "arena.h"
#include "numbers.h"
#include "quorad.h"

enum { LEAST_RATE = 2000, BATCH = 32, FEWEST_AVERAGED = 16 };

static const float JUMP = 8;               /* times the usual step from sample to sample */
static const double LONGEST_CLICK = 0.005; /* seconds; what stays away longer is a step */
static const double AVERAGED = 0.012;      /* seconds over which that usual step is measured */
static const double FOLLOWING = 1;         /* seconds over which the carrier is fitted */
static const float MOST_RIPPLE = 0.2f;     /* of the envelope, up to which leakage outweighs */
static const float LOCK_LOST = 0.7f;       /* radians of mean error */
static const float MOST_REGAIN = 1000;

typedef struct {
    float re, im;
} point;

static point times(point a, point b) {
    return (point){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static float distance(point a, point b) {
    return sqrtf((a.re - b.re) * (a.re - b.re) + (a.im - b.im) * (a.im - b.im));
}

static float length(point a) {
    return distance(a, (point){0, 0});
}

/* All that it has learned of the signal. */
typedef struct {
    uint32_t seen, fitted, held;
    point previous, good; /* the last sample, and the last that was no jump */
    point offset;
    float gain, phase, turn; /* `turn` is the carrier in radians a sample */
    float step, reach;       /* the usual step, and how far from `good` a jump lies */
    float level, ripple, error;
} reading;

struct quorad_cleaner {
    quorad_resampler *before, *after; /* `before` is NULL at a factor of 1 */
    uint32_t cleaning, factor;
    uint32_t averaged, longest_click, following; /* in samples */
    reading now;
};

/* The first stage's decimation. It divides a whole ratio if it can, so that neither resampler
 * has to interpolate. */
static uint32_t first_factor(double working_rate, double input_rate) {
    uint32_t most = (uint32_t)fmax(input_rate / fmax(LEAST_RATE, 2 * working_rate), 1);
    uint32_t whole = (uint32_t)round(input_rate / working_rate);
    for (uint32_t factor = most; 2 * factor > most; factor--)
        if (whole % factor == 0)
            return factor;
    return most;
}

static quorad_cleaner *lay_out(quorad_cleaner *c, double ratio, arena *memory) {
    quorad_cleaner *home = arena_take(memory, sizeof *c);
    if (c->factor > 1)
        c->before = arena_take(memory, quorad_resampler_size(c->factor));
    c->after = arena_take(memory, quorad_resampler_size(ratio / c->factor));
    return home;
}

size_t quorad_cleaner_size(double working_rate, double input_rate) {
    double ratio = input_rate / working_rate;
    if (!(working_rate > 0) || !quorad_resampler_size(ratio))
        return 0;
    arena plain = arena_at(NULL), staged = arena_at(NULL);
    lay_out(&(quorad_cleaner){.factor = 1}, ratio, &plain);
    lay_out(&(quorad_cleaner){.factor = first_factor(working_rate, input_rate)}, ratio, &staged);
    return arena_size(plain.used > staged.used ? &plain : &staged);
}

static uint32_t samples_in(double seconds, double rate, double least) {
    return (uint32_t)fmin(fmax(seconds * rate, least), 1e6);
}

quorad_cleaner *quorad_cleaner_init(void *memory, uint32_t cleaning, double working_rate,
                                    double input_rate, quorad_simd simd) {
    if (!quorad_cleaner_size(working_rate, input_rate) || !quorad_simd_available(simd))
        return NULL;
    uint32_t factor = cleaning ? first_factor(working_rate, input_rate) : 1;
    double ratio = input_rate / working_rate, rate = input_rate / factor;
    quorad_cleaner c = {.cleaning = cleaning,
                        .factor = factor,
                        .averaged = samples_in(AVERAGED, rate, FEWEST_AVERAGED),
                        .longest_click = samples_in(LONGEST_CLICK, rate, 2),
                        .following = samples_in(FOLLOWING, rate, FEWEST_AVERAGED),
                        .now = {.gain = 1}};
    arena space = arena_at(memory);
    quorad_cleaner *home = lay_out(&c, ratio, &space);
    if (c.before)
        c.before = quorad_resampler_init(c.before, factor, simd);
    c.after = quorad_resampler_init(c.after, ratio / factor, simd);
    *home = c;
    return home;
}

double quorad_cleaner_position(const quorad_cleaner *c, double index) {
    double between = quorad_resampler_position(c->after, index);
    return c->before ? quorad_resampler_position(c->before, between) : between;
}

/* The mean of all values so far, and later of the last `most` or so. */
static void average(float *mean, float value, uint32_t seen, uint32_t most) {
    *mean += (value - *mean) / (float)(seen < most ? seen + 1 : most);
}

static bool leakage_outweighs(const quorad_cleaner *c) {
    return c->cleaning & QUORAD_FOLLOW_CARRIER && c->now.ripple < MOST_RIPPLE * c->now.level;
}

/* Tracks the leakage's phase and frequency by a line fit whose memory grows from two samples.
 * It locks at once, and then takes from the echo only what lies within a hertz or so of the
 * leakage. */
static void follow_carrier(quorad_cleaner *c, point sample) {
    reading *r = &c->now;
    float size = length(sample);
    average(&r->level, size, r->seen, 4 * c->averaged);
    average(&r->ripple, fabsf(size - r->level), r->seen, 4 * c->averaged);
    bool locked = r->fitted > 4 * c->averaged;
    if (!leakage_outweighs(c)) {
        if (!locked)
            r->turn = 0, r->fitted = 0;
        return;
    }
    float error = atan2f(sample.im, sample.re);
    average(&r->error, fabsf(error), r->fitted, 4 * c->averaged);
    if (locked && r->error > LOCK_LOST)
        r->turn = 0, r->fitted = 0;
    r->fitted += r->fitted < c->following;
    float n = (float)r->fitted, share = 2 / (n * (n + 1));
    r->phase += (2 * n - 1) * share * error;
    if (r->fitted > 1)
        r->turn = remainderf(r->turn + 3 * share * error, 2 * (float)PI);
}

/* Cancels a lasting jump: as a step of gain where leakage dominates, and else of offset. */
static void absorb_step(quorad_cleaner *c, point sample) {
    reading *r = &c->now;
    float was = length(r->good), is = length(sample);
    if (!leakage_outweighs(c)) {
        r->offset.re += sample.re - r->good.re;
        r->offset.im += sample.im - r->good.im;
    } else if (within(r->gain * was / is, 1 / MOST_REGAIN, MOST_REGAIN)) {
        r->gain *= was / is;
        r->phase += atan2f(sample.im, sample.re) - atan2f(r->good.im, r->good.re);
    } else {
        *r = (reading){.gain = 1};
    }
    r->previous = r->good;
}

static bool is_jump(quorad_cleaner *c, point sample) {
    reading *r = &c->now;
    float step = distance(sample, r->previous), limit = JUMP * r->step;
    bool watching = r->seen > c->averaged && limit > 0;
    if (r->seen > 2) /* until then, the carrier was not known */
        average(&r->step, watching ? smaller(step, limit) : step, r->seen - 3, c->averaged);
    r->previous = sample;
    if (!r->held)
        r->reach = limit;
    return watching && distance(sample, r->good) > r->reach;
}

static point clean(quorad_cleaner *c, point sample) {
    reading *r = &c->now;
    if (c->cleaning & QUORAD_FOLLOW_CARRIER) {
        r->phase += r->turn;
        if (fabsf(r->phase) > (float)PI)
            r->phase = remainderf(r->phase, 2 * (float)PI);
        sample = times(sample, (point){r->gain * cosf(r->phase), -r->gain * sinf(r->phase)});
    }
    sample = (point){sample.re - r->offset.re, sample.im - r->offset.im};
    if (c->cleaning & QUORAD_BRIDGE_JUMPS && is_jump(c, sample)) {
        point good = r->good;
        if (++r->held > c->longest_click) {
            r->held = 0;
            absorb_step(c, sample);
        }
        return good;
    }
    r->held = 0;
    if (c->cleaning & QUORAD_FOLLOW_CARRIER) {
        follow_carrier(c, sample);
        if (within(r->fitted, 1, 2) && r->seen < 2) /* these two fix the line */
            sample = r->previous = (point){length(sample), 0};
    }
    r->seen += r->seen < UINT32_MAX;
    return r->good = sample;
}

size_t quorad_clean(quorad_cleaner *c, const float *iq, size_t count, float *out) {
    if (!c->cleaning)
        return quorad_resample(c->after, iq, count, out);
    size_t written = 0;
    for (size_t done = 0; done < count; done += BATCH * c->factor) {
        float batch[2 * (BATCH + 2)];
        const float *source = iq + 2 * done;
        size_t made = fewer(count - done, BATCH * c->factor);
        if (c->before) {
            made = quorad_resample(c->before, source, made, batch);
            source = batch;
        }
        for (size_t n = 0; n < made; n++) {
            point sample = clean(c, (point){source[2 * n], source[2 * n + 1]});
            batch[2 * n] = sample.re;
            batch[2 * n + 1] = sample.im;
        }
        written += quorad_resample(c->after, batch, made, out + 2 * written);
    }
    return written;
}
