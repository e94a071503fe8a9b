#include "blocks.h"

static const quorad_envelope SENT = {.tag = 0xA5, .stamp = 0x1234};

static quorad_model model_for(uint32_t classes, uint32_t bits, uint32_t spare) {
    CASE("%u classes, %u bits, %u spare", classes, bits, spare);
    quorad_header header = header_for(QUORAD_MAP, spare);
    header.voting.classes = classes;
    header.voting.centres = classes + spare;
    header.voting.bits = bits;
    return build_block(header).model;
}

static void bytes_are_frozen(void) {
    uint8_t message[QUORAD_MAX_MESSAGE];
    quorad_model model = model_for(3, 12, 0);
    quorad_vote vote = {.known = true, .index = 0x0ABC, .vector = {1, -2}};
    CHECK(quorad_pack_vote(&model, SENT, &vote, message) == 5);
    CHECK(!memcmp(message, "\xA5\x34\x12\xBC\x0A", 5));
    CHECK(quorad_pack_vector(&model, SENT, &vote, message) == 11);
    CHECK(!memcmp(message, "\xA5\x34\x12\0\0\x80\x3F\0\0\0\xC0", 11));
}

static void votes_round_trip(uint32_t bits, uint32_t spare) {
    quorad_model model = model_for(3, bits, spare);
    size_t size = 3 + (bits + 7) / 8;
    uint8_t *message = take(1, size);
    uint64_t words = model.book.size, indices[] = {0, words / 3, words - 1, words, words + 1};
    for (size_t i = 0; i < COUNT(indices); i++) {
        quorad_vote sent = {.index = (uint32_t)indices[i]}, got;
        quorad_envelope envelope;
        CHECK(quorad_pack_vote(&model, SENT, &sent, message) == size);
        bool valid = quorad_unpack_vote(&model, message, size, &envelope, &got);
        CHECK(valid == (sent.index < words + spare));
        if (!valid)
            continue;
        CHECK(envelope.tag == SENT.tag && envelope.stamp == SENT.stamp);
        CHECK(got.index == sent.index && got.known == (sent.index < words));
        if (quorad_decode(&model.book, &sent.index, 1, sent.probabilities))
            CHECK(!memcmp(got.probabilities, sent.probabilities, 3 * sizeof(double)));
    }
}

static void the_longest_vector_round_trips(void) {
    quorad_model model = model_for(QUORAD_MAX_CLASSES, 0, 1);
    uint8_t *message = take(2, QUORAD_MAX_MESSAGE);
    quorad_vote sent = {.known = true}, got;
    quorad_envelope envelope;
    memcpy(sent.vector, noise_floats(QUORAD_MAX_CLASSES), sizeof sent.vector);
    CHECK(quorad_pack_vector(&model, SENT, &sent, message) == QUORAD_MAX_MESSAGE);
    CHECK(quorad_unpack_vector(&model, message, QUORAD_MAX_MESSAGE, &envelope, &got) && got.known);
    CHECK(!memcmp(got.vector, sent.vector, sizeof sent.vector) && envelope.stamp == SENT.stamp);
    sent.vector[QUORAD_MAX_CLASSES - 1] = INFINITY;
    CHECK(!quorad_unpack_vector(&model, message, quorad_pack_vector(&model, SENT, &sent, message),
                                &envelope, &got));
    sent.known = false;
    CHECK(quorad_pack_vector(&model, SENT, &sent, message) == 3);
    CHECK(quorad_unpack_vector(&model, message, 3, &envelope, &got) && !got.known);
}

static void other_lengths_are_refused(uint32_t bits, uint32_t spare) {
    quorad_model model = model_for(3, bits, spare);
    for (size_t size = 0; size < 2 * QUORAD_MAX_MESSAGE; size++) {
        uint8_t *message = memset(take(1, size), 0, size);
        quorad_envelope envelope;
        quorad_vote vote;
        CHECK(quorad_unpack_vote(&model, message, size, &envelope, &vote) == (bits && size == 4));
        CHECK(quorad_unpack_vector(&model, message, size, &envelope, &vote) ==
              (size == 11 + 4 * spare || (spare && size == 3)));
    }
    release_all();
}

int main(void) {
    bytes_are_frozen();
    the_longest_vector_round_trips();
    for (uint32_t spare = 0; spare <= 1; spare++) {
        for (uint32_t bits = 2; bits <= QUORAD_MAX_BITS; bits++)
            votes_round_trip(bits, spare);
        other_lengths_are_refused(0, spare);
        other_lengths_are_refused(8, spare);
    }
}
