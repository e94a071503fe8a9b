/* Keeps the recent samples at the working rate, scores their frames, and cuts out the stretches
 * that are active. Positions are frame numbers; a stretch is [start, stop). */
#include <math.h>
#include <string.h>

#include "activity.h"
#include "fft_plan.h"
#include "numbers.h"

enum { MIN_MEMORY = 16, MAX_HISTORY = 1 << 24 };

struct quorad_detector {
    quorad_framing framing; /* the detector's own: all bins, and at most four frames a window */
    double ratio, input_rate;
    float threshold; /* as a power ratio */
    size_t split, margin, shortest, longest, piece, whole, patience, warm_up;

    quorad_simd simd;
    void *resampler_memory;
    quorad_resampler *resampler;
    quorad_stft *stft;
    activity activity;

    float *samples;
    size_t capacity, kept, held; /* `kept` samples survive when the buffer is shifted */
    size_t batch;                /* the least room that a write needs */
    uint64_t dropped;
    float *ahead; /* [TILE][window]: frames transformed but not yet stored */
    size_t ahead_count, ahead_used;
    uint64_t first, judged; /* `first` is the frame with which this input began */
    bool finished;

    struct {
        bool open;
        uint64_t start, stop;
        uint64_t reported; /* the stop of the last piece given out, or 0 */
        size_t active;
        float peak;
    } motion;
};

static bool valid(const quorad_framing *framing, const quorad_detection *d, double working_rate,
                  double input_rate) {
    const double hour = 3600;
    return quorad_stft_size(framing) && framing->hop <= 16 * QUORAD_MAX_WINDOW &&
           framing->first_bin + (int32_t)framing->bins <= ((int32_t)framing->window + 1) / 2 &&
           within(working_rate, 1, 1e6) && quorad_resampler_size(input_rate / working_rate) &&
           within(d->threshold, 0, 200) && within(d->breadth, 0, working_rate) &&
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
    uint32_t window = band->window, hop = band->hop > window / 4 ? band->hop : window / 4;
    double frame_rate = working_rate / hop;
    *d = (quorad_detector){
        .framing = {window, hop, -(int32_t)(window / 2), window, 1},
        .ratio = input_rate / working_rate,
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
    size_t breadth = frames_in(detection->breadth, window / working_rate, 1);
    d->activity = (activity){
        .window = window,
        .first_bin = (size_t)(band->first_bin - d->framing.first_bin),
        .bins = band->bins,
        .breadth = fewer(breadth, band->bins),
        .memory = frames_in(detection->memory, frame_rate, MIN_MEMORY),
        .smoothed = (window + hop - 1) / hop,
    };
    /* The stream may begin in a motion, so the first floor waits for what follows it. */
    d->warm_up = fewer(d->activity.memory, d->longest + d->split);
    uint64_t kept = (uint64_t)(d->longest + d->patience + d->margin + 1) * hop + window;
    if (kept > MAX_HISTORY || (uint64_t)d->activity.memory * window > MAX_HISTORY)
        return false;
    d->kept = (size_t)kept;
    d->batch = FRUGAL ? 16 + (size_t)(2 / d->ratio) : 128;
    d->capacity = d->kept + (FRUGAL ? 0 : d->kept / 4) + 2 * d->batch;
    return true;
}

static quorad_detector *lay_out(quorad_detector *d, arena *memory) {
    quorad_detector *home = arena_take(memory, sizeof *d);
    d->resampler_memory = arena_take(memory, quorad_resampler_size(d->ratio));
    d->stft = arena_take(memory, quorad_stft_size(&d->framing));
    d->samples = arena_floats(memory, 2 * d->capacity);
    d->ahead = arena_floats(memory, TILE * d->framing.window);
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
    d.stft = quorad_stft_init(d.stft, &d.framing, simd);
    *home = d;
    return home;
}

size_t quorad_longest_motion(const quorad_framing *framing, const quorad_detection *detection,
                             double working_rate) {
    quorad_detector d;
    return configure(&d, framing, detection, working_rate, working_rate) ? d.kept : 0;
}

size_t quorad_detector_write(quorad_detector *d, const float *iq, size_t count) {
    if (d->capacity - d->held < d->batch) {
        size_t surplus = d->held - d->kept;
        memmove(d->samples, d->samples + 2 * surplus, 2 * d->kept * sizeof *d->samples);
        d->dropped += surplus;
        d->held = d->kept;
    }
    double fits = (double)(d->capacity - d->held - 2) * d->ratio / 1.000001 - 1;
    size_t taken = fits < (double)count ? (size_t)fmax(fits, 1) : count;
    d->held += quorad_resample(d->resampler, iq, taken, d->samples + 2 * d->held);
    return taken;
}

void quorad_detector_finish(quorad_detector *d) {
    d->finished = true;
}

void quorad_detector_resume(quorad_detector *d) {
    d->resampler = quorad_resampler_init(d->resampler_memory, d->ratio, d->simd);
    d->first = d->judged = d->activity.stored;
    d->dropped = d->held = d->ahead_count = d->ahead_used = 0;
    d->finished = d->motion.open = false;
}

static size_t offset_of(const quorad_detector *d, uint64_t frame) {
    return (size_t)((frame - d->first) * d->framing.hop - d->dropped);
}

static bool store_next_frame(quorad_detector *d) {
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
    return fmax(quorad_resampler_position(d->resampler, sample), 0) / d->input_rate;
}

static bool report(quorad_detector *d, uint64_t start, uint64_t stop, quorad_motion *out) {
    uint64_t first = start > d->first + d->margin ? start - d->margin : d->first;
    uint64_t last = (stop + d->margin < d->judged ? stop + d->margin : d->judged) - 1;
    double lag = (double)(d->activity.smoothed - 1) / 2;
    *out = (quorad_motion){
        .start = seconds_at(d, (double)start - lag, 0.5),
        .stop = seconds_at(d, (double)stop - lag, 0.5),
        .emitted = seconds_at(d, (double)(d->activity.stored - 1), 1),
        .peak = 10 * log10f(d->motion.peak),
        .continues = d->motion.reported != 0,
        .iq = d->samples + 2 * offset_of(d, first),
        .count = (size_t)(last - first) * d->framing.hop + d->framing.window,
    };
    d->motion.reported = stop;
    return true;
}

static bool close_motion(quorad_detector *d, quorad_motion *out) {
    uint64_t stop = d->motion.stop;
    d->motion.open = false;
    if (d->motion.reported)
        return stop > d->motion.reported + d->piece / 4 && report(d, stop - d->piece, stop, out);
    return d->motion.active >= d->shortest && report(d, d->motion.start, stop, out);
}

static bool judge_frame(quorad_detector *d, quorad_motion *out) {
    float score = quorad_activity_score(&d->activity, d->judged++);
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

bool quorad_detector_next(quorad_detector *d, quorad_motion *motion) {
    for (;;) {
        bool waiting = d->judged == d->activity.stored || d->activity.stored < d->warm_up;
        if (waiting && store_next_frame(d))
            continue;
        if (waiting && !d->finished)
            return false;
        if (d->judged == d->activity.stored)
            return d->motion.open && close_motion(d, motion);
        if (judge_frame(d, motion))
            return true;
    }
}
