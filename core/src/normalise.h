/* Brings a motion of any length, strength and background onto one fixed grid. */
#ifndef QUORAD_NORMALISE_H
#define QUORAD_NORMALISE_H

#include "arena.h"
#include "floor.h"
#include "quorad.h"

typedef struct {
    quorad_recipe recipe;
    size_t bins;
    float *floor, *row;      /* [bins] */
    float *levels, *scratch; /* [max_frames] */
    float *grid;             /* [planes][bands][times]: the result, never negative */
    float *tile;             /* [bins][TILE]: several moments, whose bins are pooled together */
    float duration;          /* of what was kept, in frames */
} normaliser;

/* Returns where its scratch begins, which others may use between calls. */
arena quorad_normaliser_lay_out(normaliser *n, const quorad_recipe *recipe, size_t bins,
                                size_t max_frames, arena *memory);
/* The rows of each plane follow those of the last. */
void quorad_normalise(normaliser *n, map_rows map, size_t frames);

#endif
