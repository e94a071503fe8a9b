#include "frame.h"

#include "radar.h"

static const uint8_t END = 0xC0, ESCAPE = 0xDB, ESCAPED_END = 0xDC, ESCAPED_ESCAPE = 0xDD;

uint32_t quorad_crc32(uint32_t crc, const void *bytes, size_t count) {
    crc = ~crc;
    for (const uint8_t *byte = bytes; count--; byte++) {
        crc ^= *byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
    }
    return ~crc;
}

/* The first END parts the frame from any noise before it. */
frame quorad_frame_begin(void) {
    quorad_port_send(&END, 1);
    return (frame){0};
}

void quorad_frame_add(frame *f, const void *bytes, size_t count) {
    f->crc = quorad_crc32(f->crc, bytes, count);
    for (const uint8_t *byte = bytes; count--; byte++) {
        if (*byte == END || *byte == ESCAPE)
            quorad_port_send((uint8_t[]){ESCAPE, *byte == END ? ESCAPED_END : ESCAPED_ESCAPE}, 2);
        else
            quorad_port_send(byte, 1);
    }
}

void quorad_frame_end(frame *f) {
    uint32_t crc = f->crc;
    quorad_frame_add(f, &crc, sizeof crc);
    quorad_port_send(&END, 1);
}
