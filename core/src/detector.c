/* Keeps the recent samples at the working rate, scores their frames, and cuts out the stretches
 * that are active. */
#include "detector.h"

#include <math.h>
#include <string.h>

#include "fft_plan.h"
#include "numbers.h"

enum { MIN_MEMORY = 16, MAX_HISTORY = 1 << 24, CHECKED_AT_ONCE = 64 };

/* Seconds over which activity.c takes each bin's peak. Brief, so that the pause between two
 * motions holds a whole one. */
static const float SPELL = 0.5f;

static const float FRAME_SMOOTHING = 0.1f; /* seconds; about what an STFT's window does */

static bool valid_input(const quorad_framing *framing, double working_rate, double input_rate) {
    if (!framing->window)
        return within(framing->bins, 3, QUORAD_MAX_WINDOW) && input_rate == working_rate;
    return quorad_stft_size(framing) && framing->hop <= 16 * QUORAD_MAX_WINDOW &&
           framing->first_bin + (int32_t)framing->bins <= ((int32_t)framing->window + 1) / 2 &&
           quorad_cleaner_size(working_rate, input_rate);
}

static bool valid(const quorad_framing *framing, const quorad_detection *d, double working_rate,
                  double input_rate) {
    const double hour = 3600;
    return within(working_rate, 1, 1e6) && valid_input(framing, working_rate, input_rate) &&
           within(d->threshold, 0, 200) &&
           within(d->breadth, 0, framing->window ? working_rate : framing->bins) &&
           within(d->memory, 0, hour) && within(d->split, 0, hour) &&
           within(d->margin, 0, d->split) && within(d->longest, 0, hour) &&
           within(d->shortest, 0, d->longest) && within(d->piece, 0, d->longest) &&
           within(d->whole, 0, d->longest) && within(d->patience, 0, hour);
}

static size_t frames_in(float seconds, double frame_rate, size_t least) {
    double frames = fmin(round((double)seconds * frame_rate), MAX_HISTORY);
    return frames > (double)least ? (size_t)frames : least;
}

static bool configure(quorad_detector *d, const quorad_framing *band,
                      const quorad_detection *detection, double working_rate, double input_rate) {
    if (!valid(band, detection, working_rate, input_rate))
        return false;
    bool doppler = band->window;
    uint32_t window = doppler ? band->window : 1;
    uint32_t hop = !doppler ? 1 : band->hop > window / 4 ? band->hop : window / 4;
    double frame_rate = working_rate / hop;
    *d = (quorad_detector){
        .framing = {window, hop, -(int32_t)(window / 2), window, 1},
        .width = doppler ? 2 : band->bins,
        .ratio = input_rate / working_rate,
        .working_rate = working_rate,
        .input_rate = input_rate,
        .threshold = powf(10, detection->threshold / 10),
        .split = frames_in(detection->split, frame_rate, 1),
        .margin = frames_in(detection->margin, frame_rate, 0),
        .shortest = frames_in(detection->shortest, frame_rate, 1),
        .longest = frames_in(detection->longest, frame_rate, 2),
        .whole = frames_in(detection->whole, frame_rate, 0),
    };
    d->piece = detection->piece > 0 ? frames_in(detection->piece, frame_rate, 2) : d->longest;
    d->patience = frames_in(detection->patience, frame_rate, d->split);
    size_t breadth = frames_in(detection->breadth, doppler ? window / working_rate : 1, 1);
    d->activity = (activity){
        .window = doppler ? window : band->bins,
        .doppler = doppler,
        .first_bin = doppler ? (size_t)(band->first_bin - d->framing.first_bin) : 0,
        .bins = band->bins,
        .breadth = fewer(breadth, band->bins),
        .memory = frames_in(detection->memory, frame_rate, MIN_MEMORY),
        .spell = frames_in(SPELL, frame_rate, 2),
    };
    d->activity.smoothed = doppler ? (window + hop - 1) / hop
                                   : fewer(frames_in(FRAME_SMOOTHING, frame_rate, 1), MIN_MEMORY);
    /* The stream may begin in a motion, so the first floor waits for what follows it. */
    d->warm_up = fewer(d->activity.memory, d->longest + d->split);
    uint64_t kept = (uint64_t)(d->longest + d->patience + d->margin + 1) * hop + window;
    if (kept * d->width > 2 * MAX_HISTORY ||
        (uint64_t)d->activity.memory * d->activity.window > MAX_HISTORY)
        return false;
    d->kept = (size_t)kept;
    d->batch = FRUGAL ? 16 + (size_t)(2 / d->ratio) : 128;
    d->capacity = d->kept + (FRUGAL ? 0 : d->kept / 4) + 2 * d->batch;
    return true;
}

static quorad_detector *lay_out(quorad_detector *d, arena *memory) {
    quorad_detector *home = arena_take(memory, sizeof *d);
    if (d->activity.doppler) {
        d->cleaner_memory = arena_take(memory, quorad_cleaner_size(d->working_rate, d->input_rate));
        d->stft = arena_take(memory, quorad_stft_size(&d->framing));
        d->ahead = arena_floats(memory, TILE * d->framing.window);
    }
    d->samples = arena_floats(memory, d->width * d->capacity);
    quorad_activity_lay_out(&d->activity, memory);
    return home;
}

size_t quorad_detector_size(const quorad_framing *framing, const quorad_detection *detection,
                            double working_rate, double input_rate) {
    quorad_detector d;
    if (!configure(&d, framing, detection, working_rate, input_rate))
        return 0;
    arena counted = arena_at(NULL);
    lay_out(&d, &counted);
    return arena_size(&counted);
}

quorad_detector *quorad_detector_init(void *memory, const quorad_framing *framing,
                                      const quorad_detection *detection, double working_rate,
                                      double input_rate, quorad_simd simd) {
    quorad_detector d;
    if (!configure(&d, framing, detection, working_rate, input_rate) ||
        !quorad_simd_available(simd))
        return NULL;
    arena space = arena_at(memory);
    quorad_detector *home = lay_out(&d, &space);
    d.simd = simd;
    quorad_detector_resume(&d);
    if (d.stft)
        d.stft = quorad_stft_init(d.stft, &d.framing, simd);
    *home = d;
    return home;
}

size_t quorad_longest_motion(const quorad_framing *framing, const quorad_detection *detection,
                             double working_rate) {
    quorad_detector d;
    return configure(&d, framing, detection, working_rate, working_rate) ? d.kept : 0;
}

static void begin_input(quorad_detector *d) {
    if (d->cleaner_memory)
        d->cleaner = quorad_cleaner_init(d->cleaner_memory, d->cleaning, d->working_rate,
                                         d->input_rate, d->simd);
    d->first = d->judged = d->activity.stored;
    /* The first frame already shows a window of quiet. */
    size_t unseen = d->split > d->activity.smoothed ? d->split - d->activity.smoothed + 1 : 1;
    d->blind_until = d->broken ? d->first + unseen : 0;
    d->origin = d->position;
    d->dropped = d->held = d->ahead_count = d->ahead_used = 0;
    d->finished = d->broken = d->motion.open = false;
}

void quorad_detector_clean(quorad_detector *d, uint32_t cleaning) {
    d->cleaning = cleaning;
    quorad_detector_resume(d);
}

void quorad_detector_resume(quorad_detector *d) {
    d->position = 0;
    d->broken = false;
    begin_input(d);
}

void quorad_detector_skip(quorad_detector *d, uint64_t samples) {
    d->position += samples;
    d->broken = true;
}

static bool usable(const quorad_detector *d, const float *iq, size_t count) {
    float least = d->activity.doppler ? -quorad_max_value : 0;
    return all_within(iq, d->width * count, least, quorad_max_value);
}

/* How many samples from the first on are all usable, or all not. */
static size_t run_of(const quorad_detector *d, bool wanted, const float *iq, size_t count) {
    size_t run = 0;
    while (wanted && run + CHECKED_AT_ONCE <= count &&
           usable(d, iq + d->width * run, CHECKED_AT_ONCE))
        run += CHECKED_AT_ONCE;
    while (run < count && usable(d, iq + d->width * run, 1) == wanted)
        run++;
    return run;
}

static size_t keep(quorad_detector *d, const float *iq, size_t count, float *out) {
    if (d->cleaner)
        return quorad_clean(d->cleaner, iq, count, out);
    for (size_t i = 0; i < d->width * count; i++)
        out[i] = fabsf(iq[i]); /* the history reads a float's bits, and -0 has its sign set */
    return count;
}

size_t quorad_detector_write(quorad_detector *d, const float *iq, size_t count) {
    size_t lost = run_of(d, false, iq, count);
    if (lost)
        quorad_detector_skip(d, lost);
    if (lost || !count)
        return lost;
    if (d->broken)
        begin_input(d);
    if (d->capacity - d->held < d->batch) {
        size_t surplus = d->held - d->kept;
        memmove(d->samples, d->samples + d->width * surplus,
                d->width * d->kept * sizeof *d->samples);
        d->dropped += surplus;
        d->held = d->kept;
    }
    double fits = (double)(d->capacity - d->held - 2) * d->ratio / 1.000001 - 1;
    size_t taken = run_of(d, true, iq, fits < (double)count ? (size_t)fmax(fits, 1) : count);
    d->held += keep(d, iq, taken, d->samples + d->width * d->held);
    d->position += taken;
    return taken;
}

void quorad_detector_finish(quorad_detector *d) {
    d->finished = true;
}

static size_t offset_of(const quorad_detector *d, uint64_t frame) {
    return (size_t)((frame - d->first) * d->framing.hop - d->dropped);
}

static bool store_next_frame(quorad_detector *d) {
    if (!d->stft) {
        size_t at = offset_of(d, d->activity.stored);
        if (at < d->held)
            quorad_activity_store(&d->activity, d->samples + d->width * at);
        return at < d->held;
    }
    if (d->ahead_used == d->ahead_count) {
        size_t at = fewer(offset_of(d, d->activity.stored), d->held);
        d->ahead_count = fewer(quorad_frames(&d->framing, d->held - at), TILE);
        d->ahead_used = 0;
        if (d->ahead_count == 0)
            return false;
        quorad_spectrogram(d->stft, d->samples + 2 * at, d->ahead_count, d->ahead);
    }
    quorad_activity_store(&d->activity, d->ahead + d->ahead_used++ * d->framing.window);
    return true;
}

/* The time of a place in a frame, given as a share of the window. */
static double seconds_at(const quorad_detector *d, double frame, double place) {
    double sample = (frame - (double)d->first) * d->framing.hop + place * d->framing.window;
    sample = d->cleaner ? quorad_cleaner_position(d->cleaner, sample) : sample;
    return ((double)d->origin + fmax(sample, 0)) / d->input_rate;
}

quorad_motion quorad_detector_motion(const quorad_detector *d, cut frames, float peak) {
    uint64_t first = frames.first > d->first ? frames.first : d->first;
    uint64_t last = (frames.last < d->judged ? frames.last : d->judged) - 1;
    double lag = (double)(d->activity.smoothed - 1) / 2;
    return (quorad_motion){
        .start = seconds_at(d, (double)frames.start - lag, 0.5),
        .stop = seconds_at(d, (double)frames.stop - lag, 0.5),
        .emitted = seconds_at(d, (double)(d->activity.stored - 1), 1),
        .peak = 10 * log10f(peak),
        .iq = d->samples + d->width * offset_of(d, first),
        .count = (size_t)(last - first) * d->framing.hop + d->framing.window,
    };
}

static bool report(quorad_detector *d, uint64_t start, uint64_t stop, quorad_motion *out) {
    cut frames = {start > d->margin ? start - d->margin : 0, start, stop, stop + d->margin};
    *out = quorad_detector_motion(d, frames, d->motion.peak);
    out->continues = d->motion.reported != 0;
    d->motion.reported = stop;
    return true;
}

/* Ends the open motion, and reports it unless it is too brief or may have begun in a gap. */
static bool close_motion(quorad_detector *d, quorad_motion *out) {
    uint64_t stop = d->motion.stop;
    d->motion.open = false;
    if (d->motion.reported)
        return stop > d->motion.reported + d->piece / 4 && report(d, stop - d->piece, stop, out);
    return d->motion.active >= d->shortest && d->motion.start >= d->blind_until &&
           report(d, d->motion.start, stop, out);
}

/* Opens, extends or closes the motion by one frame. `split`, or `patience` after a brief
 * motion, is the hangover. True if `out` holds a motion or a piece of one. */
static bool score_next_frame(quorad_detector *d, quorad_motion *out) {
    d->scores = quorad_activity_score(&d->activity, d->judged++);
    float score = d->scores.moving;
    if (!(score > d->threshold)) {
        size_t wait = d->motion.stop - d->motion.start < d->whole ? d->patience : d->split;
        return d->motion.open && d->judged - d->motion.stop >= wait && close_motion(d, out);
    }
    if (!d->motion.open) {
        memset(&d->motion, 0, sizeof d->motion);
        d->motion.open = true;
        d->motion.start = d->judged - 1;
    }
    d->motion.stop = d->judged;
    d->motion.active++;
    d->motion.peak = larger(d->motion.peak, score);
    uint64_t due =
        d->motion.reported ? d->motion.reported + d->piece / 2 : d->motion.start + d->longest + 1;
    return d->judged >= due && report(d, d->judged - d->piece, d->judged, out);
}

detector_step quorad_detector_step(quorad_detector *d, quorad_motion *motion) {
    while (d->judged == d->activity.stored || d->activity.stored < d->warm_up) {
        if (store_next_frame(d))
            continue;
        if (!d->finished && !d->broken)
            return WAITING;
        break;
    }
    if (d->judged < d->activity.stored)
        return score_next_frame(d, motion) ? FOUND : JUDGED;
    return !d->broken && d->motion.open && close_motion(d, motion) ? FOUND : WAITING;
}

bool quorad_detector_next(quorad_detector *d, quorad_motion *motion) {
    detector_step step;
    while ((step = quorad_detector_step(d, motion)) == JUDGED)
        ;
    return step == FOUND;
}
