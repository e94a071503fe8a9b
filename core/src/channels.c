#include "channels.h"

#include <float.h>
#include <math.h>

#include "numbers.h"

/* Added to a frame's level before dividing by it, so that near silence has no shape. */
static const float SILENCE = 0.005f;

static void summarise_plane(const float *grid, size_t times, size_t bands, float *channels,
                            size_t stride) {
    float peak = FLT_MIN, displacement = 0, *summaries = channels + bands * stride;
    for (size_t t = 0; t < times; t++)
        peak = larger(peak, sum_of(grid + t * bands, bands));
    for (size_t t = 0; t < times; t++) {
        const float *frame = grid + t * bands;
        float level = sum_of(frame, bands) / peak, centroid = 0, second_moment = 0;
        float scale = 1 / (level + SILENCE);
        for (size_t band = 0; band < bands; band++) {
            float share = frame[band] / peak * scale;
            float place = (float)(2 * band + 1) / (float)bands - 1;
            channels[band * stride + t] = sqrtf(share);
            centroid += share * place;
            second_moment += share * place * place;
        }
        displacement += centroid / (float)times;
        summaries[CENTROID * stride + t] = centroid;
        summaries[SPREAD * stride + t] = sqrtf(larger(second_moment - centroid * centroid, 0));
        summaries[LEVEL * stride + t] = sqrtf(level);
        summaries[DISPLACEMENT * stride + t] = displacement;
        summaries[MOMENTUM * stride + t] = centroid * level;
    }
}

void quorad_fill_channels(const normaliser *n, float log_duration, float *channels, size_t stride) {
    size_t times = n->recipe.times, bands = n->recipe.bands;
    for (size_t plane = 0; plane < n->recipe.planes; plane++) {
        summarise_plane(n->grid + plane * times * bands, times, bands, channels, stride);
        channels += (bands + SUMMARIES) * stride;
    }
    for (size_t t = 0; t < times; t++)
        channels[t] = log_duration;
}
