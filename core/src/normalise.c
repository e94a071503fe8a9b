#include "normalise.h"

#include <math.h>
#include <string.h>

#include "fft_plan.h"
#include "numbers.h"

/* Noise passes twice its own mean in only 4% of the cells. */
static const float FLOOR_FACTOR = 2;
/* Frames under this share of the strongest one do not count towards the motion's extent. */
static const float FAINT = 0.05f;
/* The share of the motion cut from each end. A share, unlike a threshold, ignores strength. */
static const float TAIL = 0.005f;

typedef struct {
    float start, stop;
} span;

arena quorad_normaliser_lay_out(normaliser *n, const quorad_recipe *recipe, size_t bins,
                                size_t max_frames, arena *memory) {
    *n = (normaliser){.recipe = *recipe, .bins = bins};
    n->grid = arena_floats(memory, recipe->planes * recipe->times * recipe->bands);
    arena scratch = *memory;
    n->tile = arena_floats(memory, (uint64_t)bins * TILE);
    n->floor = arena_floats(memory, bins);
    n->row = arena_floats(memory, bins);
    n->levels = arena_floats(memory, max_frames);
    n->scratch = arena_floats(memory, max_frames);
    return scratch;
}

static void measure_floor(normaliser *n, map_rows map, size_t frames) {
    for (size_t frame = 0; frame < frames; frame++)
        n->levels[frame] = sum_of(row_of(map, frame), n->bins);
    quorad_quiet_floor(map, n->levels, frames, n->bins, n->scratch, n->floor);
    for (size_t bin = 0; bin < n->bins; bin++)
        n->floor[bin] *= FLOOR_FACTOR;
}

/* Ready-made maps may be in decibels: lift their lowest value to zero. */
static void lift_negatives(normaliser *n, map_rows map, size_t frames) {
    float *restrict floor = n->floor, lowest = 0;
    memset(floor, 0, n->bins * sizeof *floor);
    for (size_t frame = 0; frame < frames; frame++) {
        const float *row = row_of(map, frame);
        for (size_t bin = 0; bin < n->bins; bin++)
            floor[bin] = smaller(floor[bin], row[bin]);
    }
    for (size_t bin = 0; bin < n->bins; bin++)
        lowest = smaller(lowest, floor[bin]);
    for (size_t bin = 0; bin < n->bins; bin++)
        floor[bin] = lowest;
}

/* Where the running sum of the levels reaches `target`, in frames. */
static float reaching(const float *levels, size_t frames, float target) {
    for (size_t frame = 0; frame < frames; frame++) {
        if (levels[frame] > target)
            return (float)frame + target / levels[frame];
        target -= levels[frame];
    }
    return (float)frames;
}

static span find_motion(normaliser *n, map_rows map, size_t frames) {
    float peak = 0;
    for (size_t frame = 0; frame < frames; frame++) {
        const float *row = row_of(map, frame);
        float power = 0;
        for (size_t bin = 0; bin < n->bins; bin++) {
            float excess = larger(row[bin] - n->floor[bin], 0);
            power += excess * excess;
        }
        n->levels[frame] = sqrtf(power);
        peak = larger(peak, n->levels[frame]);
    }
    /* On a weak radar the noise that is left would otherwise pass for the motion's ends. */
    float noise = sum_of(n->floor, n->bins) / (float)n->bins;
    float faint = larger(FAINT * peak, smaller(noise, peak / 3));
    for (size_t frame = 0; frame < frames; frame++)
        n->levels[frame] = larger(n->levels[frame] - faint, 0);
    float sum = sum_of(n->levels, frames);
    span found = {reaching(n->levels, frames, TAIL * sum),
                  reaching(n->levels, frames, (1 - TAIL) * sum)};
    return found.stop > found.start ? found : (span){0, (float)frames};
}

/* Share `index` of `count` in `whole`. At least one cell wide, so that stretching interpolates. */
static span share_of(span whole, size_t index, size_t count, size_t cells) {
    float width = (whole.stop - whole.start) / (float)count;
    float middle = whole.start + ((float)index + 0.5f) * width, half = larger(width, 1) / 2;
    return (span){larger(middle - half, 0), smaller(middle + half, (float)cells)};
}

static float weight_in(span part, int cell) {
    float overlap = smaller(part.stop, (float)cell + 1) - larger(part.start, (float)cell);
    return overlap / (part.stop - part.start);
}

/* One moment of the grid, in column `column` of n->tile. */
static void average_frames(normaliser *n, map_rows map, span when, size_t column) {
    float *restrict mean = n->row;
    memset(mean, 0, n->bins * sizeof *mean);
    for (int frame = (int)when.start; (float)frame < when.stop; frame++) {
        const float *row = row_of(map, (size_t)frame);
        float weight = weight_in(when, frame);
        for (size_t bin = 0; bin < n->bins; bin++)
            mean[bin] += weight * larger(row[bin] - n->floor[bin], 0);
    }
    for (size_t bin = 0; bin < n->bins; bin++)
        n->tile[bin * TILE + column] = mean[bin];
}

static void stretch(normaliser *n, map_rows map, size_t frames, span motion, float *grid) {
    size_t bins = n->bins, times = n->recipe.times, bands = n->recipe.bands;
    for (size_t first = 0; first < times; first += TILE) {
        for (size_t i = 0; i < TILE; i++)
            average_frames(n, map, share_of(motion, fewer(first + i, times - 1), times, frames), i);
        for (size_t band = 0; band < bands; band++) {
            span where = share_of((span){0, (float)bins}, band, bands, bins);
            float means[TILE] = {0};
            for (int bin = (int)where.start; (float)bin < where.stop; bin++) {
                float weight = weight_in(where, bin);
                for (int i = 0; i < TILE; i++)
                    means[i] += weight * n->tile[bin * TILE + i];
            }
            memcpy(grid + band * times + first, means, fewer(times - first, TILE) * sizeof *means);
        }
    }
}

typedef struct {
    map_rows planes;
    size_t first;
} one_plane;

static const float *row_in_plane(const void *owner, size_t frame) {
    const one_plane *plane = owner;
    return row_of(plane->planes, plane->first + frame);
}

void quorad_normalise(normaliser *n, map_rows planes, size_t frames) {
    span motion = {0, (float)frames};
    for (size_t plane = 0; plane < n->recipe.planes; plane++) {
        map_rows map = {row_in_plane, &(one_plane){planes, plane * frames}};
        if (n->recipe.isolate) {
            measure_floor(n, map, frames);
            if (plane == 0)
                motion = find_motion(n, map, frames);
        } else {
            lift_negatives(n, map, frames);
        }
        stretch(n, map, frames, motion, n->grid + plane * n->recipe.times * n->recipe.bands);
    }
    n->duration = motion.stop - motion.start;
}
