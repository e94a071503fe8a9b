/* The detector's parts, for the listener. Positions are frame numbers; a span is [start, stop). */
#ifndef QUORAD_DETECTOR_H
#define QUORAD_DETECTOR_H

#include "activity.h"

struct quorad_detector {
    quorad_framing framing; /* the detector's own: all bins, and at most four frames a window */
    size_t width; /* floats in one sample. A ready-made frame counts as one, in a window of one */
    double working_rate, input_rate, ratio;
    float threshold; /* as a power ratio */
    size_t split, margin, shortest, longest, piece, whole, patience, warm_up;

    quorad_simd simd;
    uint32_t cleaning;
    void *cleaner_memory;
    quorad_cleaner *cleaner; /* NULL for ready-made frames, as is `stft` */
    quorad_stft *stft;
    activity activity;

    float *samples;
    size_t capacity, kept, held; /* `kept` samples survive when the buffer is shifted */
    size_t batch;                /* the least room that a write needs */
    uint64_t dropped;
    float *ahead; /* [TILE][window]: frames transformed but not yet stored */
    size_t ahead_count, ahead_used;
    uint64_t first, judged;    /* `first` is the frame with which this input began */
    uint64_t origin, position; /* in samples of input: where it began, and how far it has come */
    uint64_t blind_until;      /* a motion that starts before this frame may have begun in a gap */
    bool finished, broken;
    scores scores; /* of the last frame judged */

    struct {
        bool open;
        uint64_t start, stop;
        uint64_t reported; /* the stop of the last piece given out, or 0 */
        size_t active;
        float peak;
    } motion;
};

typedef enum { WAITING, JUDGED, FOUND } detector_step;

/* Judges at most one frame. */
detector_step quorad_detector_step(quorad_detector *d, quorad_motion *motion);

/* A motion, with the frames that go with it. */
typedef struct {
    uint64_t first, start, stop, last;
} cut;

quorad_motion quorad_detector_motion(const quorad_detector *d, cut frames, float peak);

#endif
