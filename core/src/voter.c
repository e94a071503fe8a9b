#include <float.h>
#include <math.h>
#include <string.h>

#include "extractor.h"
#include "numbers.h"
#include "simd/routines.h"

struct quorad_voter {
    const routines *run;
    quorad_model model;
    quorad_extractor *extractor;
    float *map; /* NULL where samples need none, or the model takes none; one row if frugal */
    float *features;
};

/* Whether the STFT and the projection can be fused. Novelty needs the features themselves. */
static bool one_pass(const quorad_header *h) {
    return h->recipe.kind == QUORAD_PLAIN && !h->voting.spare;
}

static quorad_voter *lay_out(quorad_voter *v, size_t max_frames, arena *memory) {
    const quorad_header *h = v->model.header;
    quorad_voter *home = arena_take(memory, sizeof *v);
    v->extractor = arena_take(memory, quorad_extractor_size(&h->framing, &h->recipe, max_frames));
    if (h->framing.window && !one_pass(h))
        v->map = arena_floats(memory, (uint64_t)(FRUGAL ? 1 : max_frames) * h->framing.bins);
    v->features = arena_floats(memory, v->model.features);
    return home;
}

size_t quorad_voter_size(const quorad_model *model, size_t max_frames) {
    if (!quorad_extractor_size(&model->header->framing, &model->header->recipe, max_frames))
        return 0;
    arena counted = arena_at(NULL);
    lay_out(&(quorad_voter){.model = *model}, max_frames, &counted);
    return arena_size(&counted);
}

quorad_voter *quorad_voter_init(void *memory, const quorad_model *model, size_t max_frames,
                                quorad_simd simd) {
    quorad_voter v = {.run = quorad_routines(simd), .model = *model};
    if (!quorad_voter_size(model, max_frames) || !v.run)
        return NULL;
    arena space = arena_at(memory);
    quorad_voter *home = lay_out(&v, max_frames, &space);
    v.extractor = quorad_extractor_init(v.extractor, &model->header->framing,
                                        &model->header->recipe, model->kernels, max_frames, simd);
    *home = v;
    return home;
}

/* Fills the squared distances and returns the nearest class. */
static size_t measure_distances(const quorad_model *model, const float *vector, float *distances) {
    size_t centres = model->header->voting.centres, outputs = centres - 1, nearest = 0;
    for (size_t c = 0; c < centres; c++) {
        distances[c] = 0;
        for (size_t o = 0; o < outputs; o++) {
            float step = vector[o] - model->centres[c * outputs + o];
            distances[c] += step * step;
        }
        if (c < model->header->voting.classes && distances[c] < distances[nearest])
            nearest = c;
    }
    return nearest;
}

static void softmax(const quorad_voting *voting, const float *distances, double *probabilities) {
    float least = FLT_MAX;
    double sum = 0;
    for (size_t c = 0; c < voting->classes; c++)
        least = smaller(least, distances[c]);
    for (size_t c = 0; c < voting->classes; c++)
        sum += probabilities[c] = (double)expf(voting->sharpness * (least - distances[c]));
    for (size_t c = 0; c < voting->classes; c++)
        probabilities[c] /= sum;
}

static float novelty(const quorad_voter *v, const float *features, size_t class, float distance) {
    const quorad_model *model = &v->model;
    const quorad_voting *voting = &model->header->voting;
    size_t count = model->refinements.described;
    const float *mean = model->shapes + class * (1 + voting->axes) * count;
    float *deviation = v->features; /* nothing reads them after this */
    for (size_t i = 0; i < count; i++)
        deviation[i] = model->scale[i] * features[i] - mean[i];
    float residual = v->run->dot(deviation, deviation, count);
    for (size_t axis = 1; axis <= voting->axes; axis++) {
        float along = v->run->dot(deviation, mean + axis * count, count);
        residual -= along * along;
    }
    float sum = voting->distance_weight * logf(distance / model->usual[class] + FLT_MIN) +
                voting->residual_weight * logf(larger(residual, FLT_MIN));
    if (!model->overall)
        return sum;
    for (size_t i = 0; i < count; i++)
        deviation[i] += mean[i] - model->overall[i];
    float spread = larger(v->run->dot(deviation, deviation, count), FLT_MIN);
    return sum - model->refinements.overall_weight * logf(spread);
}

/* Flattens a novel motion's vote, which tells fusion of the doubt at no cost in bits. */
static void add_doubt(const quorad_model *model, quorad_vote *vote) {
    const quorad_voting *voting = &model->header->voting;
    if (!(vote->novelty > voting->doubt_from))
        return;
    float share =
        (vote->novelty - voting->doubt_from) / (voting->novelty_limit - voting->doubt_from);
    double doubt =
        (double)model->refinements.most_doubt * (within(share, 0, 1) ? (double)share : 1);
    for (size_t c = 0; c < voting->classes; c++)
        vote->probabilities[c] += doubt * (1.0 / voting->classes - vote->probabilities[c]);
}

static bool encode(const quorad_voter *v, quorad_vote *vote) {
    vote->index = 0;
    if (v->model.book.classes == 1)
        return true;
    double shaped[QUORAD_MAX_CLASSES];
    memcpy(shaped, vote->probabilities, v->model.book.classes * sizeof *shaped);
    if (v->model.refinements.keeps_winner)
        quorad_keep_winner(&v->model.book, shaped, 1);
    return v->run->encode(&v->model.book, shaped, 1, &vote->index);
}

/* Completes a vote whose vector holds the projection. */
static bool conclude(const quorad_voter *v, const float *features, quorad_vote *vote) {
    const quorad_model *model = &v->model;
    const quorad_voting *voting = &model->header->voting;
    float distances[QUORAD_MAX_CLASSES + 1];
    for (size_t o = 0; o + 1 < voting->centres; o++)
        vote->vector[o] += model->offset[o];
    size_t nearest = measure_distances(model, vote->vector, distances);
    if (!isfinite(sum_of(distances, voting->centres)))
        return false;
    softmax(voting, distances, vote->probabilities);
    vote->novelty = 0;
    if (voting->spare) {
        float weight = model->refinements.margin_weight;
        float margin = distances[nearest] - distances[voting->centres - 1];
        vote->novelty = margin > 0 && weight == 0
                            ? INFINITY
                            : novelty(v, features, nearest, distances[nearest]) + weight * margin;
        add_doubt(model, vote);
    }
    vote->known = !voting->spare || vote->novelty <= voting->novelty_limit;
    vote->index = (uint32_t)model->book.size;
    return !vote->known || !voting->bits || encode(v, vote);
}

bool quorad_judge(quorad_voter *v, const float *features, quorad_vote *vote) {
    size_t count = v->model.features;
    for (size_t o = 0; o + 1 < v->model.header->voting.centres; o++)
        vote->vector[o] = v->run->dot(features, v->model.weights + o * count, count);
    return conclude(v, features, vote);
}

bool quorad_vote_on_map(quorad_voter *v, const float *map, size_t frames, quorad_vote *vote) {
    return quorad_extract_features(v->extractor, map, frames, v->features) &&
           quorad_judge(v, v->features, vote);
}

bool quorad_vote_on_samples(quorad_voter *v, const float *iq, size_t count, quorad_vote *vote) {
    const quorad_header *h = v->model.header;
    size_t frames = quorad_map_frames(&h->framing, &h->recipe, count);
    if (frames == 0)
        return false;
    if (FRUGAL)
        return quorad_extract_unstored(v->extractor, iq, frames, v->map, v->features) &&
               quorad_judge(v, v->features, vote);
    if (!one_pass(h))
        return quorad_extract_map(v->extractor, iq, count, v->map) &&
               quorad_vote_on_map(v, v->map, frames, vote);
    quorad_extract_projection(v->extractor, iq, count, v->model.weights, h->voting.centres - 1,
                              vote->vector);
    return conclude(v, NULL, vote);
}
