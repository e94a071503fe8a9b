#include "activity.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "floor.h"
#include "numbers.h"

enum { REFRESHES = 16 }; /* in one memory */
enum { LINE = 6 };       /* bins, after the window and the smoothing have widened it */

/* The history keeps a byte a bin. A float's bits are nearly its logarithm, so dropping the low 19
 * leaves steps of 0.4 dB, far finer than noise, that reach 96 dB under the frame's top. */
enum { STEP_BITS = 19 };

/* Estimates within this factor of the floor are averaged in; beyond it the room has changed. */
static const float JUMP = 2.5f;
static const float BLEND = 0.125f;
/* Noise has a mean of 1.2 times its geometric mean. */
static const float OVER_GEOMETRIC = 1.4f;
/* A floor further under the strongest bin's than this is rounding error, not noise. */
static const float DYNAMIC_RANGE = 1e-5f;
/* Ready-made frames may be exactly 0 at rest, so their floor is at least this share of the
 * largest value in memory. */
static const float LEAST_FRAME_FLOOR = 1e-3f;
/* A level that a bin reaches in every spell (half a second), such as a fan's beat against hum,
 * counts as background, though the quietest frames miss it. That level falls at once, but rises
 * only by steps and between spells that are alike, so that motions do not lift it. */
static const float RECURRING_RISE = 1.6f; /* nepers in one memory */
static const float STEADY_RATIO = 1.25f;
static const float RECURRING_SHARE = 0.6f;

void quorad_activity_lay_out(activity *a, arena *memory) {
    a->history = arena_take(memory, (uint64_t)a->memory * a->window);
    a->tops = arena_take(memory, a->memory * sizeof *a->tops);
    a->levels = arena_floats(memory, a->memory);
    a->ranking = arena_floats(memory, a->memory);
    a->scratch = arena_floats(memory, a->memory);
    a->floor = arena_floats(memory, a->window);
    a->peak = arena_floats(memory, a->window);
    a->last_peak = arena_floats(memory, a->window);
    a->recurring = arena_floats(memory, a->window);
    a->row = arena_floats(memory, a->window);
    a->power = arena_floats(memory, a->window);
    a->ratios = arena_floats(memory, a->window);
}

typedef union {
    float value;
    int32_t bits;
} magnitude;

/* Stores a frame as one byte a bin, in steps below its largest value. Returns that value's
 * bits. */
static int32_t pack(const float *restrict frame, size_t bins, uint8_t *restrict steps) {
    int32_t top = 0;
    for (size_t bin = 0; bin < bins; bin++) {
        int32_t bits = (magnitude){frame[bin]}.bits;
        top = bits > top ? bits : top;
    }
    for (size_t bin = 0; bin < bins; bin++) {
        uint32_t below = (uint32_t)top - (uint32_t)(magnitude){frame[bin]}.bits;
        uint32_t step = (below + (1 << (STEP_BITS - 1))) >> STEP_BITS;
        steps[bin] = (uint8_t)(step < UINT8_MAX ? step : UINT8_MAX);
    }
    return top;
}

static const float *unpack(const void *owner, size_t slot) {
    const activity *a = owner;
    const uint8_t *restrict steps = a->history + slot * a->window;
    float *restrict row = a->row;
    int32_t top = a->tops[slot];
    for (size_t bin = 0, bins = a->window; bin < bins; bin++) {
        int32_t bits = top - (steps[bin] << STEP_BITS);
        row[bin] = (magnitude){.bits = bits > 0 ? bits : 0}.value;
    }
    return row;
}

static const float *logarithms(const void *owner, size_t slot) {
    const activity *a = owner;
    const uint8_t *restrict steps = a->history + slot * a->window;
    float *restrict row = a->row;
    int32_t top = a->tops[slot];
    for (size_t bin = 0, bins = a->window; bin < bins; bin++)
        row[bin] = (float)(top - (steps[bin] << STEP_BITS));
    return row;
}

void quorad_activity_store(activity *a, const float *frame) {
    for (size_t bin = 0; a->stored == 0 && bin < a->window; bin++)
        a->peak[bin] = a->last_peak[bin] = a->recurring[bin] = 0;
    size_t slot = (size_t)(a->stored++ % a->memory);
    a->tops[slot] = pack(frame, a->window, a->history + slot * a->window);
    a->levels[slot] = sum_of(frame, a->window);
}

/* Ranks the frames by level. Dropouts of zeros rank loudest, unless they are the majority. */
static void rank_frames(activity *a, size_t frames) {
    size_t silent = 0;
    for (size_t i = 0; i < frames; i++)
        silent += a->levels[i] == 0;
    for (size_t i = 0; i < frames; i++)
        a->ranking[i] = a->levels[i] == 0 && 2 * silent < frames ? FLT_MAX : a->levels[i];
}

/* Caps the floor's estimate near each bin's geometric mean. Even the quietest frames may hold a
 * walker, but the limbs leave each bin empty at times. */
static void cap_by_geometric_mean(activity *a, size_t frames, float *estimate) {
    quorad_quiet_floor((map_rows){logarithms, a}, a->ranking, frames, a->window, a->scratch,
                       a->ratios);
    for (size_t bin = 0; bin < a->window; bin++) {
        float geometric = (magnitude){.bits = (int32_t)larger(a->ratios[bin], 0)}.value;
        estimate[bin] = smaller(estimate[bin], OVER_GEOMETRIC * geometric);
    }
}

/* Estimates the noise floor from the history, and blends that into the present one. */
static void refresh_floor(activity *a) {
    size_t frames = a->stored < a->memory ? (size_t)a->stored : a->memory;
    rank_frames(a, frames);
    float *estimate = a->power;
    quorad_quiet_floor((map_rows){unpack, a}, a->ranking, frames, a->window, a->scratch, estimate);
    if (a->doppler) /* ready-made frames are often clipped at 0, which has no logarithm */
        cap_by_geometric_mean(a, frames, estimate);
    float least = larger(DYNAMIC_RANGE * sum_of(estimate, a->window), 1e-15f);
    for (size_t bin = 0; bin < a->window; bin++) {
        float new = larger(estimate[bin], least), old = a->next_refresh ? a->floor[bin] : new;
        a->floor[bin] = new > JUMP * old || JUMP * new < old ? new : old + BLEND * (new - old);
    }
    a->next_refresh = a->stored + a->memory / REFRESHES;
}

static void track_recurring_level(activity *a, uint64_t frame) {
    const float *row = unpack(a, (size_t)(frame % a->memory));
    size_t spell = a->spell, age = (size_t)(frame % spell);
    float rise = 1 + RECURRING_RISE * (float)spell / (float)a->memory;
    for (size_t bin = 0; bin < a->window; bin++)
        a->peak[bin] = age ? larger(a->peak[bin], row[bin]) : row[bin];
    for (size_t bin = 0; age + 1 == spell && bin < a->window; bin++) {
        float peak = a->peak[bin], last = a->last_peak[bin], level = a->recurring[bin];
        if (peak < STEADY_RATIO * last && last < STEADY_RATIO * peak)
            level = rise * larger(level, a->floor[bin]);
        a->recurring[bin] = smaller(level, peak);
        a->last_peak[bin] = peak;
    }
}

static float highest_top(const activity *a) {
    int32_t top = 0;
    for (size_t slot = 0; slot < a->memory && slot < a->stored; slot++)
        top = a->tops[slot] > top ? a->tops[slot] : top;
    return (magnitude){.bits = top}.value;
}

/* Power over the floor, averaged over the last window's frames and over three bins. */
static void fill_ratios(activity *a, uint64_t frame) {
    size_t window = a->window, count = frame < a->smoothed ? (size_t)frame + 1 : a->smoothed;
    memset(a->power, 0, window * sizeof *a->power);
    for (size_t age = 0; age < count; age++) {
        const float *row = unpack(a, (size_t)((frame - age) % a->memory));
        for (size_t bin = 0; bin < window; bin++)
            a->power[bin] += row[bin] * row[bin];
    }
    float least = a->doppler ? 0 : LEAST_FRAME_FLOOR * highest_top(a);
    for (size_t bin = 0; bin < window; bin++) {
        float floor = larger(larger(a->floor[bin], least), RECURRING_SHARE * a->recurring[bin]);
        a->power[bin] /= floor * floor * (float)(3 * count);
    }
    /* Breathing and sway come and go around 0 Hz, so no floor describes those bins. */
    if (a->doppler)
        memset(a->power + window / 2 - 1, 0, 3 * sizeof *a->power);
    for (size_t bin = 1; bin + 1 < window; bin++)
        a->ratios[bin] = a->power[bin - 1] + a->power[bin] + a->power[bin + 1];
    a->ratios[0] = a->ratios[1];
    a->ratios[window - 1] = a->ratios[window - 2];
}

scores quorad_activity_score(activity *a, uint64_t frame) {
    if (a->stored >= a->next_refresh)
        refresh_floor(a);
    track_recurring_level(a, frame);
    fill_ratios(a, frame);
    memcpy(a->power, a->ratios + a->first_bin, a->bins * sizeof *a->power);
    float score = quorad_select(a->power, a->bins, a->bins - a->breadth);
    float broad = quorad_select(a->power, a->bins, a->bins - fewer(a->breadth + LINE, a->bins));
    /* More gain, or a click, lifts every bin at once; a motion leaves most of them alone. */
    float lift = larger(quorad_select(a->ratios, a->window, a->window / 4), 1);
    return (scores){score / lift, broad / lift};
}
