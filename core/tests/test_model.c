#include "blocks.h"

enum { SAMPLES = 300, MOST_MEMORY = 1 << 22 };

static const char *open_copy(const block *b, size_t offset, size_t size) {
    quorad_model model;
    void *copy = memcpy(take(offset, size), b->header, size < b->size ? size : b->size);
    const char *fault = quorad_model_open(&model, copy, size);
    free(held[--held_count]);
    return fault;
}

static void only_the_whole_block_opens(const block *b) {
    for (size_t size = 0; size < b->size + 9; size++)
        CHECK(!open_copy(b, 4, size) == (size == b->size));
    CHECK(strstr(open_copy(b, 2, b->size), "aligned"));
}

static void every_number_must_be_finite(const block *b) {
    float *end = (float *)((char *)b->header + b->size);
    for (float *number = (float *)b->model.weights; number < end; number++) {
        float kept = *number;
        *number = random_bits() % 2 ? NAN : -INFINITY;
        CHECK(open_copy(b, 4, b->size));
        *number = kept;
    }
}

/* The sanitizers judge this: whatever opens must be safe to use. */
static void use(const quorad_model *model, const float *iq) {
    const quorad_header *h = model->header;
    size_t frames = quorad_map_frames(&h->framing, &h->recipe, SAMPLES), before = held_count;
    size_t size = quorad_voter_size(model, frames);
    quorad_vote vote;
    if (size && size < MOST_MEMORY &&
        quorad_vote_on_samples(new_voter(model, frames, quorad_simd_best()), iq, SAMPLES, &vote))
        CHECK(vote.index <= model->book.size);
    size = quorad_detector_size(&h->framing, &h->detection, h->rate, h->rate);
    if (size && size < MOST_MEMORY) {
        quorad_motion motion;
        quorad_detector *detector = quorad_detector_init(
            object_memory(size), &h->framing, &h->detection, h->rate, h->rate, quorad_simd_best());
        quorad_detector_write(detector, iq, SAMPLES);
        quorad_detector_finish(detector);
        while (quorad_detector_next(detector, &motion))
            CHECK(motion.count <= quorad_detector_capacity(detector));
    }
    while (held_count > before)
        free(held[--held_count]);
}

static void damage_is_refused_or_harmless(const block *b) {
    /* As integers and as floats: the ends of each range, 1.0, the largest float, infinity, NaN. */
    const uint32_t values[] = {
        0,  1,    2,     3,          7,          8,          16,         33,         64,
        65, 4096, 65536, 0x3F800000, 0x7F7FFFFF, 0x7F800000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF};
    const float *iq = gesture(SAMPLES);
    for (size_t at = 0; at < sizeof(quorad_header) + sizeof(quorad_kernel); at += 4) {
        char *word = (char *)b->header + at;
        uint32_t kept;
        memcpy(&kept, word, 4);
        for (size_t i = 0; i < COUNT(values); i++) {
            CASE("kind %u, byte %zu = %#x", b->header->recipe.kind, at, values[i]);
            quorad_model model;
            memcpy(word, values + i, 4);
            if (!quorad_model_open(&model, b->header, b->size)) {
                CHECK(at >= offsetof(quorad_header, rate) || values[i] == kept);
                use(&model, iq);
            }
            memcpy(word, &kept, 4);
        }
    }
}

int main(void) {
    for (quorad_feature_kind kind = QUORAD_PLAIN; kind <= QUORAD_KERNELS; kind++)
        for (uint32_t spare = 0; spare <= 1; spare++) {
            CASE("kind %d, spare %u", kind, spare);
            block b = build_block(header_for(kind, spare));
            only_the_whole_block_opens(&b);
            every_number_must_be_finite(&b);
            damage_is_refused_or_harmless(&b);
            release_all();
        }
}
