/* Sums up each frame of a normalised motion in a few numbers, for kernels to slide along. */
#ifndef QUORAD_CHANNELS_H
#define QUORAD_CHANNELS_H

#include "quorad.h"

/* Each plane gives its bands and then these; the log of the duration comes last of all. */
enum { CENTROID, SPREAD, LEVEL, DISPLACEMENT, MOMENTUM, SUMMARIES };

static inline size_t channel_count(const quorad_recipe *recipe) {
    return recipe->planes * (recipe->bands + SUMMARIES) + 1;
}

#endif
