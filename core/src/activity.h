/* Scores each frame of a stream by how far it stands above the radar's recent floor. */
#ifndef QUORAD_ACTIVITY_H
#define QUORAD_ACTIVITY_H

#include "arena.h"
#include "quorad.h"

typedef struct {
    size_t window;                  /* bins in a frame, from -window / 2 upwards */
    size_t first_bin, bins;         /* the Doppler band */
    bool doppler;                   /* false for ready-made frames, whose bins may be anything */
    size_t breadth;                 /* in bins */
    size_t memory, smoothed, spell; /* in frames */
    uint8_t *history;               /* [memory][window], a ring of steps below each frame's top */
    int32_t *tops;                  /* [memory], the bits of each frame's largest float */
    float *levels;                  /* [memory], each frame's sum */
    float *floor, *row, *power, *ratios; /* [window] */
    float *peak, *last_peak, *recurring; /* [window] */
    float *ranking, *scratch;            /* [memory] */
    uint64_t stored;
    uint64_t next_refresh;
} activity;

void quorad_activity_lay_out(activity *a, arena *memory);
void quorad_activity_store(activity *a, const float *frame);

/* Power ratios that some bins of the band reach. */
typedef struct {
    float moving; /* `breadth` of them */
    float broad;  /* more than one scatterer's line holds */
} scores;

/* Of a frame that is still in the history. */
scores quorad_activity_score(activity *a, uint64_t frame);

#endif
