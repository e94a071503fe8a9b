#include "blocks.h"

enum { SAMPLES = 700, FRAMES = 84 };

static float *features_of(const quorad_model *model, const float *iq, size_t count,
                          quorad_simd simd) {
    const quorad_header *h = model->header;
    size_t frames = quorad_map_frames(&h->framing, &h->recipe, count);
    void *memory = object_memory(quorad_extractor_size(&h->framing, &h->recipe, frames));
    quorad_extractor *extractor =
        quorad_extractor_init(memory, &h->framing, &h->recipe, model->kernels, frames, simd);
    float *map = floats(frames * h->framing.bins), *features = floats(model->features);
    CHECK(quorad_extract_map(extractor, iq, count, map));
    CHECK(quorad_extract_features(extractor, map, frames, features));
    return features;
}

static double novelty_of(const quorad_model *m, const float *features, size_t class,
                         double distance) {
    const quorad_voting *v = &m->header->voting;
    size_t count = described_by(m->header);
    const float *mean = m->shapes + class * (1 + v->axes) * count;
    double residual = 0, spread = 0, along[QUORAD_MAX_AXES] = {0};
    for (size_t i = 0; i < count; i++) {
        spread += m->overall ? pow((double)m->scale[i] * features[i] - m->overall[i], 2) : 1;
        double deviation = (double)m->scale[i] * features[i] - mean[i];
        residual += deviation * deviation;
        for (size_t axis = 0; axis < v->axes; axis++)
            along[axis] += deviation * mean[(1 + axis) * count + i];
    }
    for (size_t axis = 0; axis < v->axes; axis++)
        residual -= along[axis] * along[axis];
    return v->distance_weight * log(distance / m->usual[class]) +
           v->residual_weight * log(residual) - (m->overall ? 0.6 * log(spread) : 0);
}

/* The header's formulas, in double precision. */
static void follows_from(const quorad_model *m, const float *features, const quorad_vote *vote) {
    const quorad_voting *v = &m->header->voting;
    size_t outputs = v->centres - 1, nearest = 0;
    double distances[QUORAD_MAX_CLASSES + 1] = {0}, sum = 0;
    for (size_t o = 0; o < outputs; o++) {
        double value = m->offset[o];
        for (size_t i = 0; i < m->features; i++)
            value += (double)m->weights[o * m->features + i] * features[i];
        CHECK(near(vote->vector[o], value, 1e-4));
        for (size_t c = 0; c < v->centres; c++)
            distances[c] += pow(value - m->centres[c * outputs + o], 2);
    }
    for (size_t c = 0; c < v->centres; c++) {
        nearest = distances[c] < distances[nearest] ? c : nearest;
        sum += c < v->classes ? exp(-v->sharpness * distances[c]) : 0;
    }
    double doubt = 0;
    if (v->spare && nearest < v->classes)
        CHECK(near(vote->novelty, novelty_of(m, features, nearest, distances[nearest]), 1e-2));
    if (v->spare && vote->novelty > v->doubt_from)
        doubt = (refined(m->header) ? 0.9 : QUORAD_MOST_DOUBT / 100.0) *
                fmin((vote->novelty - v->doubt_from) / (v->novelty_limit - v->doubt_from), 1);
    for (size_t c = 0; c < v->classes; c++) {
        double sure = exp(-v->sharpness * distances[c]) / sum;
        CHECK(near(vote->probabilities[c], (1 - doubt) * sure + doubt / v->classes, 1e-3));
    }
    CHECK(vote->known ==
          (!v->spare || (nearest < v->classes && vote->novelty <= v->novelty_limit)));
    uint32_t index = (uint32_t)m->book.size;
    quorad_vote shaped = *vote;
    if (refined(m->header))
        quorad_keep_winner(&m->book, shaped.probabilities, 1);
    CHECK(!vote->known || quorad_encode(&m->book, shaped.probabilities, 1, &index));
    CHECK(vote->index == index);
}

static void stages_agree(quorad_header header, size_t count) {
    block b = build_block(header);
    const float *iq = gesture(count), *plain_c = features_of(&b.model, iq, count, QUORAD_SCALAR);
    EACH_SIMD(simd) {
        CASE("kind %u, spare %u, %zu samples, simd %d", header.recipe.kind, header.voting.spare,
             count, simd);
        const float *features = features_of(&b.model, iq, count, simd);
        for (size_t i = 0; i < b.model.features; i++)
            CHECK(near(features[i], plain_c[i], 1e-3));
        quorad_voter *voter = new_voter(&b.model, FRAMES, simd);
        quorad_vote vote;
        CHECK(quorad_judge(voter, features, &vote));
        follows_from(&b.model, features, &vote);
        CHECK(quorad_vote_on_samples(voter, iq, count, &vote));
        follows_from(&b.model, features, &vote);
    }
    release_all();
}

static void takes_only_what_fits(quorad_feature_kind kind, quorad_simd simd) {
    CASE("kind %d, simd %d", kind, simd);
    block b = build_block(header_for(kind, 1));
    quorad_voter *voter = new_voter(&b.model, FRAMES, simd);
    quorad_vote vote;
    float *iq = gesture(2 * SAMPLES), *map = floats((FRAMES + 1) * b.header->framing.bins);
    CHECK(!quorad_vote_on_samples(voter, iq, b.header->framing.window - 1, &vote));
    CHECK(quorad_vote_on_samples(voter, iq, 2 * SAMPLES, &vote) == (kind == QUORAD_PLAIN));
    CHECK(!quorad_vote_on_map(voter, map, 0, &vote));
    CHECK(!quorad_vote_on_map(voter, map, FRAMES + 1, &vote));
    CHECK(!quorad_judge(voter, floats(b.model.features), &vote)); /* all NaN */
    memset(iq, 0, 2 * SAMPLES * sizeof *iq);
    CHECK(quorad_vote_on_samples(voter, iq, SAMPLES, &vote) && isfinite(vote.probabilities[0]));
    release_all();
}

static void votes_on_ready_made_maps(quorad_feature_kind kind) {
    quorad_header header = header_for(kind, 1);
    header.rate = 0;
    header.framing = (quorad_framing){.bins = 5};
    header.recipe.planes = 3;
    block b = build_block(header);
    size_t frames = 19, cells = 3 * frames * 5;
    float *map = floats(cells);
    for (size_t i = 0; i < cells; i++)
        map[i] = fabsf(noise());
    quorad_vote expected, vote;
    CHECK(quorad_vote_on_map(new_voter(&b.model, frames, QUORAD_SCALAR), map, frames, &expected));
    EACH_SIMD(simd) {
        CASE("kind %d, simd %d", kind, simd);
        quorad_voter *voter = new_voter(&b.model, frames, simd);
        CHECK(quorad_vote_on_map(voter, map, frames, &vote));
        CHECK(near(vote.vector[0], expected.vector[0], 1e-3));
        CHECK(!quorad_vote_on_samples(voter, map, cells / 2, &vote));
    }
    release_all();
}

int main(void) {
    for (quorad_feature_kind kind = QUORAD_PLAIN; kind <= QUORAD_VIEWS; kind++) {
        for (uint32_t spare = 0; spare <= 1; spare++) {
            stages_agree(header_for(kind, spare), 32);
            stages_agree(header_for(kind, spare), 100);
            stages_agree(header_for(kind, spare), SAMPLES);
        }
        quorad_header strict = header_for(kind, 1), largest = strict;
        strict.voting.novelty_limit = -400;
        stages_agree(strict, SAMPLES);
        largest.voting.classes = QUORAD_MAX_CLASSES;
        largest.voting.centres = QUORAD_MAX_CLASSES + 1;
        largest.voting.bits = QUORAD_MAX_BITS;
        stages_agree(largest, SAMPLES);
        EACH_SIMD(simd) {
            takes_only_what_fits(kind, simd);
        }
        votes_on_ready_made_maps(kind);
    }
}
