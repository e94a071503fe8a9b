#include "blocks.h"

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

static void damage_is_refused_or_harmless(const block *b) {
    /* As integers and as floats: the ends of each range, 1.0, the largest float, infinity, NaN. */
    const uint32_t values[] = {
        0,  1,    2,     3,          7,          8,          16,         33,         64,
        65, 4096, 65536, 0x3F800000, 0x7F7FFFFF, 0x7F800000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF};
    const float *iq = gesture(TRIED_SAMPLES);
    for (size_t at = 0;
         at < sizeof(quorad_header) + sizeof(quorad_refinements) + sizeof(quorad_kernel); at += 4) {
        char *word = (char *)b->header + at;
        uint32_t kept;
        memcpy(&kept, word, 4);
        for (size_t i = 0; i < COUNT(values); i++) {
            CASE("kind %u, byte %zu = %#x", b->header->recipe.kind, at, values[i]);
            quorad_model model;
            memcpy(word, values + i, 4);
            if (!quorad_model_open(&model, b->header, b->size)) {
                CHECK(at >= offsetof(quorad_header, rate) || values[i] == kept);
                use_model(&model, iq);
            }
            memcpy(word, &kept, 4);
        }
    }
}

int main(void) {
    for (quorad_feature_kind kind = QUORAD_PLAIN; kind <= QUORAD_VIEWS; kind++)
        for (uint32_t spare = 0; spare <= 1; spare++) {
            CASE("kind %d, spare %u", kind, spare);
            block b = build_block(header_for(kind, spare));
            only_the_whole_block_opens(&b);
            every_number_must_be_finite(&b);
            damage_is_refused_or_harmless(&b);
            release_all();
        }
}
