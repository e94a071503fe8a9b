/* Valid model blocks with random weights. */
#ifndef QUORAD_BLOCKS_H
#define QUORAD_BLOCKS_H

#include "check.h"

typedef struct {
    quorad_header *header; /* the block's start */
    size_t size;
    quorad_model model;
} block;

static inline quorad_header header_for(quorad_feature_kind kind, uint32_t spare) {
    bool views = kind >= QUORAD_VIEW_CHANNELS;
    return (quorad_header){
        .magic = QUORAD_BLOCK_MAGIC,
        .version = views ? QUORAD_REFINED_VERSION : QUORAD_BLOCK_VERSION,
        .rate = 1000,
        .framing = {.window = 32, .hop = 8, .first_bin = -10, .bins = 21, .detrend = 1},
        .detection = {.threshold = 12, .memory = 4, .split = 0.3f, .margin = 0.2f, .longest = 2},
        .recipe = {.kind = kind,
                   .planes = 1,
                   .isolate = kind != QUORAD_PLAIN,
                   .times = kind == QUORAD_PLAIN ? 19
                            : views              ? QUORAD_VIEW_TIMES
                                                 : 16,
                   .bands = kind == QUORAD_PLAIN ? 0 : 7,
                   .kernels = kind == QUORAD_KERNELS ? 21
                              : kind == QUORAD_VIEWS ? 24
                                                     : 0},
        .voting = {.classes = 3,
                   .centres = 3 + spare,
                   .bits = 8,
                   .spare = spare,
                   .sharpness = 0.5f,
                   .axes = 2,
                   .distance_weight = 0.5f,
                   .residual_weight = 2,
                   .doubt_from = -500,
                   .novelty_limit = 1000},
    };
}

static inline void draw_kernel(quorad_kernel *kernel, uint32_t bands) {
    kernel->dilation = (uint16_t)(1 + random_bits() % QUORAD_MAX_DILATION);
    kernel->threshold = noise() / 10;
    for (size_t input = 0; input < QUORAD_KERNEL_INPUTS; input++) {
        kernel->channel[input] = (uint16_t)(random_bits() % bands);
        for (size_t tap = 0; tap < QUORAD_KERNEL_TAPS; tap++)
            kernel->weight[input][tap] = noise();
    }
}

static inline bool refined(const quorad_header *h) {
    return h->version == QUORAD_REFINED_VERSION;
}

static inline size_t described_by(const quorad_header *h) {
    return quorad_feature_count(&h->framing, &h->recipe) / (refined(h) ? 3 : 1);
}

static inline size_t block_size(const quorad_header *h) {
    const quorad_voting *v = &h->voting;
    size_t features = quorad_feature_count(&h->framing, &h->recipe);
    size_t count =
        (v->centres - 1) * (features + 1 + v->centres) +
        v->spare * (v->classes + (1 + refined(h) + v->classes * (1 + v->axes)) * described_by(h));
    return sizeof *h + refined(h) * sizeof(quorad_refinements) +
           h->recipe.kernels * sizeof(quorad_kernel) + count * sizeof(float);
}

static inline block build_block(quorad_header h) {
    size_t features = quorad_feature_count(&h.framing, &h.recipe), centres = h.voting.centres;
    size_t weights = (centres - 1) * features, classes = h.voting.spare * h.voting.classes;
    size_t usual = weights + (centres - 1) * (1 + centres);
    size_t shapes = usual + classes + h.voting.spare * described_by(&h);
    size_t count =
        shapes + (classes * (1 + h.voting.axes) + (classes && refined(&h))) * described_by(&h);
    block b = {.size = block_size(&h)};
    b.header = take(4, b.size);
    *b.header = h;
    quorad_refinements *refinements = (quorad_refinements *)(b.header + 1);
    if (refined(&h))
        *refinements = (quorad_refinements){1,
                                            (uint32_t)described_by(&h),
                                            0.6f,
                                            0.9f,
                                            QUORAD_BRIDGE_JUMPS | QUORAD_FOLLOW_CARRIER,
                                            1,
                                            0,
                                            0};
    quorad_kernel *kernels = (quorad_kernel *)(refinements + refined(&h));
    for (size_t k = 0; k < h.recipe.kernels; k++)
        draw_kernel(kernels + k, h.recipe.bands);
    float *numbers = (float *)(kernels + h.recipe.kernels);
    for (size_t i = 0; i < count; i++)
        numbers[i] = i < weights || i >= shapes ? noise() / sqrtf((float)features) : noise();
    for (size_t i = usual; i < shapes; i++)
        numbers[i] += 2;
    if (h.recipe.kind == QUORAD_PLAIN) { /* tiled weights are padded with zeros */
        size_t frames = h.recipe.planes * h.recipe.times, bins = h.framing.bins;
        float *plain = floats(frames * bins);
        for (float *row = numbers; row < numbers + weights; row += features)
            quorad_tile(memcpy(plain, row, frames * bins * sizeof *row), frames, bins, row);
    }
    CHECK(!quorad_model_open(&b.model, b.header, b.size));
    return b;
}

static inline quorad_voter *new_voter(const quorad_model *model, size_t frames, quorad_simd simd) {
    void *memory = object_memory(quorad_voter_size(model, frames));
    quorad_voter *voter = quorad_voter_init(memory, model, frames, simd);
    CHECK(voter);
    return voter;
}

/* A tone in the middle half, over weak noise. */
static inline float *gesture(size_t count) {
    float *iq = noise_floats(2 * count);
    for (size_t i = 0; i < 2 * count; i++)
        iq[i] /= 100;
    add_tone(iq, count / 4, 3 * count / 4, 0.17, 0.5);
    return iq;
}

enum { TRIED_SAMPLES = 300, MOST_MEMORY = 1 << 22 };

/* The sanitizers judge this: whatever opens must be safe to use. */
static inline void use_model(const quorad_model *model, const float *iq) {
    const quorad_header *h = model->header;
    size_t frames = quorad_map_frames(&h->framing, &h->recipe, TRIED_SAMPLES), before = held_count;
    size_t size = quorad_voter_size(model, frames);
    quorad_vote vote;
    if (size && size < MOST_MEMORY &&
        quorad_vote_on_samples(new_voter(model, frames, quorad_simd_best()), iq, TRIED_SAMPLES,
                               &vote))
        CHECK(vote.index <= model->book.size);
    size = quorad_listener_size(model, h->rate);
    if (size && size < MOST_MEMORY) {
        quorad_motion motion;
        quorad_listener *listener =
            quorad_listener_init(object_memory(size), model, h->rate, quorad_simd_best());
        quorad_detector *detector = quorad_listener_detector(listener);
        quorad_detector_write(detector, iq, TRIED_SAMPLES);
        quorad_detector_finish(detector);
        while (quorad_listener_next(listener, &motion, &vote))
            CHECK(motion.count <= quorad_longest_motion(&h->framing, &h->detection, h->rate));
    }
    while (held_count > before)
        free(held[--held_count]);
}

#endif
