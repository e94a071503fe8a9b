/* The input is tried as a block. Random bytes rarely get far that way, so it is also written over
 * part of a valid block, which is then cut or extended to the length that its header asks for. */
#include "blocks.h"

enum { KINDS = QUORAD_VIEWS + 1, LONGEST = 1 << 18 };

static const char *try_block(const void *bytes, size_t size, const float *iq) {
    quorad_model model;
    const char *fault = quorad_model_open(&model, memcpy(take(4, size), bytes, size), size);
    if (!fault)
        use_model(&model, iq);
    free(held[--held_count]);
    return fault;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static block valid[2 * KINDS];
    static const float *iq;
    static union {
        quorad_header header;
        uint8_t bytes[LONGEST];
    } edited;
    if (!iq) {
        iq = gesture(TRIED_SAMPLES);
        for (uint32_t i = 0; i < COUNT(valid); i++)
            valid[i] = build_block(header_for(i % KINDS, i / KINDS));
    }
    try_block(data, size, iq);
    if (size < 2 || size > LONGEST / 2)
        return 0;

    const block *b = valid + data[0] % COUNT(valid);
    memset(edited.bytes, 0, LONGEST);
    memcpy(edited.bytes, b->header, b->size);
    memcpy(edited.bytes + 4 * data[1], data + 2, size - 2);
    const char *fault = try_block(edited.bytes, b->size, iq);
    if (fault && strstr(fault, "length") && block_size(&edited.header) <= LONGEST)
        try_block(edited.bytes, block_size(&edited.header), iq);
    return 0;
}
