/* quorad.h draws the bytes. */
#include <math.h>
#include <string.h>

#include "quorad.h"

enum { ENVELOPE = 3 };

static void put(uint32_t value, size_t size, uint8_t *bytes) {
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(value >> 8 * i);
}

static uint32_t get(const uint8_t *bytes, size_t size) {
    uint32_t value = 0;
    for (size_t i = 0; i < size; i++)
        value |= (uint32_t)bytes[i] << 8 * i;
    return value;
}

static void put_envelope(quorad_envelope envelope, uint8_t *message) {
    message[0] = envelope.tag;
    put(envelope.stamp, 2, message + 1);
}

static quorad_envelope get_envelope(const uint8_t *message) {
    return (quorad_envelope){message[0], (uint16_t)get(message + 1, 2)};
}

uint16_t quorad_motion_stamp(double middle, bool continues) {
    double pairs = fmod(nearbyint(middle * QUORAD_TICKS_A_SECOND / 2), 1 << 15);
    return (uint16_t)(isfinite(pairs) ? 2 * (int32_t)pairs + continues : 0);
}

static size_t index_size(const quorad_model *model) {
    return (model->header->voting.bits + 7) / 8;
}

static size_t vector_size(const quorad_model *model) {
    return (model->header->voting.centres - 1) * sizeof(float);
}

size_t quorad_pack_vote(const quorad_model *model, quorad_envelope envelope,
                        const quorad_vote *vote, uint8_t *message) {
    put_envelope(envelope, message);
    put(vote->index, index_size(model), message + ENVELOPE);
    return ENVELOPE + index_size(model);
}

bool quorad_unpack_vote(const quorad_model *model, const uint8_t *message, size_t size,
                        quorad_envelope *envelope, quorad_vote *vote) {
    const quorad_voting *voting = &model->header->voting;
    if (!voting->bits || size != ENVELOPE + index_size(model))
        return false;
    *envelope = get_envelope(message);
    vote->index = get(message + ENVELOPE, index_size(model));
    vote->known = quorad_decode(&model->book, &vote->index, 1, vote->probabilities);
    return vote->known || (voting->spare && vote->index == model->book.size);
}

/* Floats are copied as they are: the model block already confines the core to little-endian. */
size_t quorad_pack_vector(const quorad_model *model, quorad_envelope envelope,
                          const quorad_vote *vote, uint8_t *message) {
    size_t size = vote->known ? vector_size(model) : 0;
    put_envelope(envelope, message);
    memcpy(message + ENVELOPE, vote->vector, size);
    return ENVELOPE + size;
}

bool quorad_unpack_vector(const quorad_model *model, const uint8_t *message, size_t size,
                          quorad_envelope *envelope, quorad_vote *vote) {
    vote->known = size == ENVELOPE + vector_size(model);
    if (!vote->known && !(size == ENVELOPE && model->header->voting.spare))
        return false;
    *envelope = get_envelope(message);
    memcpy(vote->vector, message + ENVELOPE, size - ENVELOPE);
    for (size_t i = 0; i < (size - ENVELOPE) / sizeof(float); i++)
        if (!isfinite(vote->vector[i]))
            return false;
    return true;
}
