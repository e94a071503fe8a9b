#include <string.h>

#include "fft_plan.h"
#include "simd/routines.h"

const float quorad_max_value = 1e15f;

struct quorad_stft {
    const routines *run;
    fft_plan plan;
};

static bool valid(const quorad_framing *f) {
    return f->window >= QUORAD_MIN_WINDOW && f->window <= QUORAD_MAX_WINDOW && f->hop >= 1 &&
           f->first_bin <= 0 && f->first_bin >= -(int32_t)f->window / 2 && f->bins >= 1 &&
           f->bins <= f->window && f->detrend <= 1;
}

static quorad_stft *lay_out(quorad_stft *stft, const quorad_framing *framing, arena *memory) {
    quorad_stft *home = arena_take(memory, sizeof *stft);
    quorad_fft_lay_out(&stft->plan, framing, memory);
    return home;
}

size_t quorad_stft_size(const quorad_framing *framing) {
    if (!valid(framing))
        return 0;
    arena counted = arena_at(NULL);
    lay_out(&(quorad_stft){0}, framing, &counted);
    return arena_size(&counted);
}

quorad_stft *quorad_stft_init(void *memory, const quorad_framing *framing, quorad_simd simd) {
    quorad_stft stft = {.run = quorad_routines(simd)};
    if (!valid(framing) || !stft.run)
        return NULL;
    arena space = arena_at(memory);
    quorad_stft *home = lay_out(&stft, framing, &space);
    quorad_fft_fill(&stft.plan);
    *home = stft;
    return home;
}

size_t quorad_frames(const quorad_framing *framing, size_t count) {
    return count < framing->window ? 0 : (count - framing->window) / framing->hop + 1;
}

void quorad_spectrogram(quorad_stft *stft, const float *iq, size_t frames, float *map) {
    stft->run->spectrogram(&stft->plan, iq, frames, map);
}

size_t quorad_tiled_count(size_t frames, size_t bins) {
    return (frames + TILE - 1) / TILE * TILE * bins;
}

void quorad_tile(const float *map, size_t frames, size_t bins, float *tiled) {
    memset(tiled, 0, quorad_tiled_count(frames, bins) * sizeof *tiled);
    size_t tiles = (frames + TILE - 1) / TILE;
    for (size_t frame = 0; frame < frames; frame++) {
        float *column = tiled + frame % tiles * TILE * bins + frame / tiles;
        for (size_t bin = 0; bin < bins; bin++)
            column[bin * TILE] = map[frame * bins + bin];
    }
}

void quorad_project(quorad_stft *stft, const float *iq, size_t frames, const float *weights,
                    size_t outputs, float *out) {
    stft->run->project(&stft->plan, iq, frames, weights, outputs, out);
}
