/* Other views of a normalised motion. Kernels slide along each, and training weighs them.
 *
 *   as it is   the normaliser's grid
 *   paced      the same, with time passing more slowly where more changes: a motion then looks
 *              alike wherever it lies in the take, and however it hurries or pauses
 *   changes    paced too, and less whatever is steady in a band (a tone, hum, the sensor's own
 *              response) or in a frame (a click, a step of gain) */
#ifndef QUORAD_VIEWS_H
#define QUORAD_VIEWS_H

#include <float.h>
#include <math.h>
#include <string.h>

#include "../numbers.h"
#include "routines.h"
#include "vector.h"

enum { TIMES = QUORAD_VIEW_TIMES };

/* Of the grid's mean. Added before compressing, so that noise in empty cells stays small. */
static const float PEDESTAL = 0.5f;
/* A band's usual level is this quantile over time. */
static const float USUAL = 0.4f;
/* The share of the paced time that follows the changes; the rest follows the clock. */
static const float PACING = 0.6f;

/* The largest value that at most `rank` others lie below. Counting needs no branch. */
static float rank_in_row(const float *row, size_t rank) {
    vec best = {0};
    for (size_t t = 0; t < TIMES; t += LANES) {
        vec values = load(row + t);
        lane_mask below = {0};
        for (size_t other = 0; other < TIMES; other++)
            below += count_if(row[other] < values);
        best = greater(best, keep_if(below <= (int32_t)rank, values));
    }
    return greatest(best);
}

/* The same down each column. The values must not be negative. */
static vec rank_in_columns(const float *rows, size_t count, size_t stride, size_t rank) {
    vec best = {0};
    for (size_t row = 0; row < count; row++) {
        vec values = load(rows + row * stride);
        lane_mask below = {0};
        for (size_t other = 0; other < count; other++)
            below += count_if(load(rows + other * stride) < values);
        best = greater(best, keep_if(below <= (int32_t)rank, values));
    }
    return best;
}

static void find_in_plane(const float *grid, size_t bands, float *changes) {
    size_t cells = bands * TIMES;
    vec sums = {0};
    for (size_t i = 0; i < cells; i += LANES)
        sums += load(grid + i);
    float scale = (float)cells / larger(total(sums), (float)cells * FLT_MIN);
    /* A fourth root tames a strong tone much as a logarithm would, at far less cost. */
    for (size_t i = 0; i < cells; i += LANES)
        store(changes + i, root(root(load(grid + i) * scale + PEDESTAL)));
    for (float *row = changes; row < changes + cells; row += TIMES) {
        float usual = rank_in_row(row, (size_t)(USUAL * (float)TIMES));
        for (size_t t = 0; t < TIMES; t += LANES)
            store(row + t, positive_part(load(row + t) - usual));
    }
    for (size_t t = 0; t < TIMES; t += LANES) {
        vec median = rank_in_columns(changes + t, bands, TIMES, (bands - 1) / 2);
        for (float *cell = changes + t; cell < changes + cells; cell += TIMES) {
            vec rise = positive_part(load(cell) - median);
            store(cell, rise * rise);
        }
    }
}

static void find_changes(const quorad_recipe *recipe, const float *grid, float *changes) {
    size_t cells = recipe->bands * TIMES;
    for (size_t at = 0; at < recipe->planes * cells; at += cells)
        find_in_plane(grid + at, recipe->bands, changes + at);
}

/* places[t] = the frame, with a fraction, that is shown at paced time t. */
static void find_places(const float *changes, size_t bands, float *places, float *middles) {
    memset(middles, 0, TIMES * sizeof *middles);
    for (size_t band = 0; band < bands; band++)
        for (size_t t = 0; t < TIMES; t++)
            middles[t] += changes[band * TIMES + t];
    float sum = sum_of(middles, TIMES), pacing = sum > FLT_MIN ? PACING : 0, reached = 0;
    for (size_t t = 0; t < TIMES; t++) {
        float width = pacing * (float)TIMES * (middles[t] / larger(sum, FLT_MIN)) + 1 - pacing;
        middles[t] = reached + width / 2;
        reached += width;
    }
    for (size_t t = 0, frame = 0; t < TIMES; t++) {
        float time = (float)t + 0.5f;
        while (frame + 2 < TIMES && middles[frame + 1] < time)
            frame++;
        float share = (time - middles[frame]) / (middles[frame + 1] - middles[frame]);
        places[t] = (float)frame + smaller(larger(share, 0), 1);
    }
}

/* In place. `copy` holds one row. */
static void resample_rows(float *rows, size_t count, const float *restrict places,
                          float *restrict copy) {
    copy[TIMES] = 0; /* read with no weight */
    for (float *restrict row = rows; row < rows + count * TIMES; row += TIMES) {
        memcpy(copy, row, TIMES * sizeof *row);
        for (size_t t = 0; t < TIMES; t++) {
            int frame = (int)places[t];
            float share = places[t] - (float)frame;
            row[t] = (1 - share) * copy[frame] + share * copy[frame + 1];
        }
    }
}

static void pace(const quorad_recipe *recipe, float *grid, float *changes, float *scratch) {
    size_t rows = recipe->planes * recipe->bands;
    find_places(changes, recipe->bands, scratch, scratch + TIMES);
    resample_rows(grid, rows, scratch, scratch + TIMES);
    resample_rows(changes, rows, scratch, scratch + TIMES);
}

#endif
