/* Three bytes choose the model, and the rest is the message. What parses must pack back. */
#include "check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 3)
        return 0;
    uint32_t classes = 2 + data[0] % (QUORAD_MAX_CLASSES - 1u), spare = data[2] % 2u;
    uint32_t bits = data[1] % (QUORAD_MAX_BITS + 1u), centres = classes + (spare & data[2] >> 1);
    quorad_header header = {
        .voting = {.classes = classes, .centres = centres, .bits = bits, .spare = spare}};
    quorad_model model = {.header = &header};
    if (bits && !quorad_codebook_init(&model.book, classes, bits, spare))
        return 0;
    data += 3;
    size -= 3;

    quorad_envelope envelope;
    quorad_vote vote;
    uint8_t packed[QUORAD_MAX_MESSAGE];
    if (quorad_unpack_vote(&model, data, size, &envelope, &vote)) {
        CHECK(!vote.known || quorad_encode(&model.book, vote.probabilities, 1, &vote.index));
        CHECK(quorad_pack_vote(&model, envelope, &vote, packed) == size);
        CHECK(!memcmp(packed, data, size));
    }
    if (quorad_unpack_vector(&model, data, size, &envelope, &vote)) {
        CHECK(quorad_pack_vector(&model, envelope, &vote, packed) == size);
        CHECK(!memcmp(packed, data, size));
    }
    return 0;
}
