/* Computes the channels that ../channels.h lists. */
#ifndef QUORAD_SUMMARIES_H
#define QUORAD_SUMMARIES_H

#include <float.h>
#include <math.h>

#include "../channels.h"
#include "../numbers.h"

/* Every inner loop runs along time, so that compilers make vector code of it. */
static void summarise_plane(const float *restrict grid, size_t times, size_t bands, float silence,
                            float *channels, size_t stride) {
    float *summaries = channels + bands * stride;
    float *restrict centroid = summaries + CENTROID * stride,
                    *restrict spread = summaries + SPREAD * stride,
                    *restrict level = summaries + LEVEL * stride,
                    *restrict scale = summaries + DISPLACEMENT * stride; /* until the end */
    for (size_t t = 0; t < times; t++)
        centroid[t] = spread[t] = level[t] = 0;
    for (size_t band = 0; band < bands; band++)
        for (size_t t = 0; t < times; t++)
            level[t] += grid[band * times + t];
    float peak = 1e4f * FLT_MIN; /* so that no scale overflows */
    for (size_t t = 0; t < times; t++)
        peak = larger(peak, level[t]);
    for (size_t t = 0; t < times; t++)
        scale[t] = 1 / (level[t] + silence * peak);
    for (size_t band = 0; band < bands; band++) {
        float place = (float)(2 * band + 1) / (float)bands - 1;
        float *restrict shape = channels + band * stride;
        for (size_t t = 0; t < times; t++) {
            float share = grid[band * times + t] * scale[t];
            shape[t] = sqrtf(share);
            centroid[t] += share * place;
            spread[t] += share * place * place;
        }
    }
    float displacement = 0;
    for (size_t t = 0; t < times; t++) {
        scale[t] = displacement += centroid[t] / (float)times;
        spread[t] = sqrtf(larger(spread[t] - centroid[t] * centroid[t], 0));
        summaries[MOMENTUM * stride + t] = centroid[t] * level[t] / peak;
        level[t] = sqrtf(level[t] / peak);
    }
}

static void fill_channels(const quorad_recipe *recipe, const float *grid, float silence,
                          float log_duration, float *channels, size_t stride) {
    size_t times = recipe->times, bands = recipe->bands;
    for (size_t plane = 0; plane < recipe->planes; plane++) {
        summarise_plane(grid + plane * times * bands, times, bands, silence, channels, stride);
        channels += (bands + SUMMARIES) * stride;
    }
    for (size_t t = 0; t < times; t++)
        channels[t] = log_duration;
}

#endif
