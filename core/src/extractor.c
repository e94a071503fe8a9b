#include "extractor.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "channels.h"
#include "normalise.h"
#include "numbers.h"
#include "simd/routines.h"

enum {
    PADDING = QUORAD_KERNEL_TAPS / 2 * QUORAD_MAX_DILATION,
    MAX_PLANES = 64,
    MAX_GRID_SIDE = 256,
    MAX_KERNELS = 16384,
    MAX_FRAMES = 1 << 22 /* a float32 still resolves half a frame */
};

/* A map has length 1, and a doubled duration then counts like a modest change of shape. */
static const float DURATION_WEIGHT = 0.25f;

/* Of the strongest frame. Most frames of the view of changes are all but empty. */
static const float SILENCE = 0.005f, SILENCE_IN_CHANGES = 0.3f;

struct quorad_extractor {
    const routines *run;
    quorad_framing framing;
    quorad_recipe recipe;
    const quorad_kernel *kernels;
    size_t max_frames;
    quorad_stft *stft;
    normaliser normaliser;
    float *channels; /* kernels and views only: [channel][PADDING + times + PADDING] */
    float *changes;  /* views only: a second grid */
    float *extended; /* plain only: a short motion, brought to full length */
};

static uint64_t plain_samples(const quorad_framing *framing, const quorad_recipe *recipe) {
    return (uint64_t)(recipe->times - 1) * framing->hop + framing->window;
}

static uint64_t count_plain(const quorad_framing *framing, const quorad_recipe *r) {
    if (FRUGAL || (framing->window && plain_samples(framing, r) > QUORAD_MAX_FEATURES))
        return 0;
    return ((uint64_t)r->planes * r->times + TILE - 1) / TILE * TILE * framing->bins;
}

static uint64_t count_map(const quorad_framing *framing, const quorad_recipe *r) {
    (void)framing;
    return r->planes * r->times * r->bands + 1;
}

static uint64_t count_channels(const quorad_framing *framing, const quorad_recipe *r) {
    (void)framing;
    return channel_count(r) * r->times;
}

static uint64_t count_kernels(const quorad_framing *framing, const quorad_recipe *r) {
    (void)framing;
    return r->times % TILE ? 0 : 2 * r->kernels;
}

static uint64_t count_view_channels(const quorad_framing *framing, const quorad_recipe *r) {
    return r->times != QUORAD_VIEW_TIMES ? 0 : QUORAD_VIEW_COUNT * count_channels(framing, r);
}

static uint64_t count_views(const quorad_framing *framing, const quorad_recipe *r) {
    (void)framing;
    return r->times != QUORAD_VIEW_TIMES || r->kernels % (QUORAD_VIEW_COUNT * QUORAD_SIBLINGS)
               ? 0
               : QUORAD_POOLS * r->kernels;
}

static float log_duration(const quorad_extractor *e) {
    /* The length of a take that was not trimmed says nothing about the motion. */
    return e->recipe.isolate ? logf(e->normaliser.duration) : 0;
}

static void root_map(const quorad_extractor *e, float *features) {
    size_t times = e->recipe.times, bands = e->recipe.bands;
    for (size_t plane = 0; plane < e->recipe.planes; plane++) {
        const float *grid = e->normaliser.grid + plane * times * bands;
        float sum = larger(sum_of(grid, times * bands), FLT_MIN);
        for (size_t t = 0; t < times; t++)
            for (size_t band = 0; band < bands; band++)
                *features++ = sqrtf(grid[band * times + t] / sum);
    }
    *features = DURATION_WEIGHT * log_duration(e);
}

static void write_channels(const quorad_extractor *e, float *features) {
    e->run->fill_channels(&e->recipe, e->normaliser.grid, SILENCE, log_duration(e), features,
                          e->recipe.times);
}

/* Channels whose ends are repeated, so that a kernel can reach past them. */
static padded_channels pad_channels(const quorad_extractor *e, const float *grid, float silence) {
    size_t times = e->recipe.times, stride = times + 2 * PADDING;
    e->run->fill_channels(&e->recipe, grid, silence, log_duration(e), e->channels + PADDING,
                          stride);
    for (size_t channel = 0; channel < channel_count(&e->recipe); channel++) {
        float *row = e->channels + channel * stride;
        float first = row[PADDING], last = row[PADDING + times - 1];
        for (size_t i = 0; i < PADDING; i++) {
            row[i] = first;
            row[PADDING + times + i] = last;
        }
    }
    return (padded_channels){e->channels + PADDING, stride, times};
}

static void pool_kernels(const quorad_extractor *e, float *features) {
    padded_channels channels = pad_channels(e, e->normaliser.grid, SILENCE);
    e->run->pool_halves(e->kernels, e->recipe.kernels, channels, features);
}

/* Computes one view's channels. Call it for each view in order: the second overwrites the
 * first. */
static padded_channels next_view(const quorad_extractor *e, size_t view) {
    if (view == 1) {
        e->run->find_changes(&e->recipe, e->normaliser.grid, e->changes);
        e->run->pace(&e->recipe, e->normaliser.grid, e->changes, e->channels);
    }
    return view == 2 ? pad_channels(e, e->changes, SILENCE_IN_CHANGES)
                     : pad_channels(e, e->normaliser.grid, SILENCE);
}

static void write_views(const quorad_extractor *e, float *features) {
    for (size_t view = 0; view < QUORAD_VIEW_COUNT; view++) {
        padded_channels in = next_view(e, view);
        for (size_t row = 0; row < channel_count(&e->recipe); row++, features += in.times)
            memcpy(features, in.values + row * in.stride, in.times * sizeof *features);
    }
}

static void pool_views(const quorad_extractor *e, float *features) {
    size_t each = e->recipe.kernels / QUORAD_VIEW_COUNT;
    for (size_t view = 0; view < QUORAD_VIEW_COUNT; view++)
        e->run->pool_thirds(e->kernels + view * each, each, next_view(e, view),
                            features + QUORAD_SIBLINGS * QUORAD_POOLS * view);
}

typedef struct {
    uint64_t (*count)(const quorad_framing *framing, const quorad_recipe *recipe);
    /* From the normaliser's grid; NULL for features that are not normalised. */
    void (*fill)(const quorad_extractor *e, float *features);
    bool has_kernels, has_views;
} feature_kind;

static const feature_kind KINDS[] = {
    [QUORAD_PLAIN] = {count_plain, NULL, false, false},
    [QUORAD_MAP] = {count_map, root_map, false, false},
    [QUORAD_CHANNELS] = {count_channels, write_channels, false, false},
    [QUORAD_KERNELS] = {count_kernels, pool_kernels, true, false},
    [QUORAD_VIEW_CHANNELS] = {count_view_channels, write_views, false, true},
    [QUORAD_VIEWS] = {count_views, pool_views, true, true},
};

size_t quorad_feature_count(const quorad_framing *framing, const quorad_recipe *r) {
    bool source_valid = framing->window ? quorad_stft_size(framing) && r->planes == 1
                                        : within(framing->bins, 1, QUORAD_MAX_FEATURES);
    if (!source_valid || r->kind >= sizeof KINDS / sizeof *KINDS)
        return 0;
    const feature_kind *kind = &KINDS[r->kind];
    if (!within(r->planes, 1, MAX_PLANES) || r->isolate > 1 ||
        !within(r->times, 1, kind->fill ? MAX_GRID_SIDE : MAX_FRAMES) ||
        (kind->fill && !within(r->bands, 1, MAX_GRID_SIDE)) ||
        r->kernels > (kind->has_kernels ? MAX_KERNELS : 0))
        return 0;
    uint64_t count = kind->count(framing, r);
    return count <= QUORAD_MAX_FEATURES ? (size_t)count : 0;
}

bool quorad_kernels_valid(const quorad_recipe *recipe, const quorad_kernel *kernels) {
    for (size_t k = 0; k < recipe->kernels; k++) {
        bool valid =
            within(kernels[k].dilation, 1, QUORAD_MAX_DILATION) && isfinite(kernels[k].threshold);
        for (size_t input = 0; input < QUORAD_KERNEL_INPUTS; input++)
            valid = valid && kernels[k].channel[input] < channel_count(recipe) &&
                    isfinite(sum_of(kernels[k].weight[input], QUORAD_KERNEL_TAPS));
        if (!valid)
            return false;
    }
    return true;
}

static quorad_extractor *lay_out(quorad_extractor *e, arena *memory) {
    quorad_extractor *home = arena_take(memory, sizeof *e);
    const quorad_recipe *recipe = &e->recipe;
    if (e->framing.window)
        e->stft = arena_take(memory, quorad_stft_size(&e->framing));
    arena shared = *memory;
    if (KINDS[recipe->kind].fill)
        shared = quorad_normaliser_lay_out(&e->normaliser, recipe, e->framing.bins, e->max_frames,
                                           memory);
    else if (e->framing.window)
        e->extended = arena_floats(memory, 2 * plain_samples(&e->framing, recipe));
    if (KINDS[recipe->kind].has_views)
        e->changes = arena_floats(&shared, recipe->planes * recipe->bands * recipe->times);
    if (KINDS[recipe->kind].has_kernels || KINDS[recipe->kind].has_views)
        e->channels = arena_floats(&shared, channel_count(recipe) * (recipe->times + 2 * PADDING));
    if (shared.used > memory->used)
        *memory = shared;
    return home;
}

size_t quorad_extractor_size(const quorad_framing *framing, const quorad_recipe *recipe,
                             size_t max_frames) {
    if (!quorad_feature_count(framing, recipe) || max_frames > MAX_FRAMES)
        return 0;
    arena counted = arena_at(NULL);
    lay_out(&(quorad_extractor){.framing = *framing, .recipe = *recipe, .max_frames = max_frames},
            &counted);
    return arena_size(&counted);
}

quorad_extractor *quorad_extractor_init(void *memory, const quorad_framing *framing,
                                        const quorad_recipe *recipe, const quorad_kernel *kernels,
                                        size_t max_frames, quorad_simd simd) {
    quorad_extractor e = {.run = quorad_routines(simd),
                          .framing = *framing,
                          .recipe = *recipe,
                          .kernels = kernels,
                          .max_frames = max_frames};
    if (!quorad_extractor_size(framing, recipe, max_frames) || !e.run ||
        !quorad_kernels_valid(recipe, kernels))
        return NULL;
    arena space = arena_at(memory);
    quorad_extractor *home = lay_out(&e, &space);
    if (e.stft)
        e.stft = quorad_stft_init(e.stft, framing, simd);
    *home = e;
    return home;
}

size_t quorad_map_frames(const quorad_framing *framing, const quorad_recipe *recipe, size_t count) {
    size_t frames = framing->window ? quorad_frames(framing, count) : 0;
    return frames && recipe->kind == QUORAD_PLAIN ? recipe->times : frames;
}

/* Crops or pads the samples to the plain features' length. Repeating the end samples adds
 * leakage alone, which is what rest looks like. */
static const float *fit_length(quorad_extractor *e, const float *iq, size_t count) {
    size_t needed = (size_t)plain_samples(&e->framing, &e->recipe);
    if (count >= needed)
        return iq + 2 * ((count - needed) / 2);
    size_t before = (needed - count) / 2;
    for (size_t n = 0; n < needed; n++) {
        size_t source = n < before ? 0 : fewer(n - before, count - 1);
        memcpy(e->extended + 2 * n, iq + 2 * source, 2 * sizeof *iq);
    }
    return e->extended;
}

bool quorad_extract_map(quorad_extractor *e, const float *iq, size_t count, float *map) {
    size_t frames = quorad_map_frames(&e->framing, &e->recipe, count);
    if (frames == 0 || frames > e->max_frames)
        return false;
    quorad_spectrogram(e->stft, e->extended ? fit_length(e, iq, count) : iq, frames, map);
    return true;
}

void quorad_extract_projection(quorad_extractor *e, const float *iq, size_t count,
                               const float *weights, size_t outputs, float *out) {
    quorad_project(e->stft, fit_length(e, iq, count), e->recipe.times, weights, outputs, out);
}

static bool extract(quorad_extractor *e, map_rows map, size_t frames, float *features) {
    if (frames == 0 || frames > e->max_frames)
        return false;
    quorad_normalise(&e->normaliser, map, frames);
    KINDS[e->recipe.kind].fill(e, features);
    return true;
}

typedef struct {
    const quorad_extractor *extractor;
    const float *values; /* a map, or samples */
    float *row;
} source;

static const float *stored_row(const void *owner, size_t frame) {
    const source *map = owner;
    return map->values + frame * map->extractor->framing.bins;
}

static const float *fresh_row(const void *owner, size_t frame) {
    const source *iq = owner;
    const quorad_extractor *e = iq->extractor;
    quorad_spectrogram(e->stft, iq->values + 2 * frame * e->framing.hop, 1, iq->row);
    return iq->row;
}

bool quorad_extract_features(quorad_extractor *e, const float *map, size_t frames,
                             float *features) {
    if (e->recipe.kind == QUORAD_PLAIN) {
        if (frames == e->recipe.times)
            quorad_tile(map, e->recipe.planes * frames, e->framing.bins, features);
        return frames == e->recipe.times;
    }
    return extract(e, (map_rows){stored_row, &(source){e, map, NULL}}, frames, features);
}

bool quorad_extract_unstored(quorad_extractor *e, const float *iq, size_t frames, float *row,
                             float *features) {
    return extract(e, (map_rows){fresh_row, &(source){e, iq, row}}, frames, features);
}
