/* Frames on the serial line: SLIP (RFC 1055) around the fields and their CRC-32. */
#ifndef QUORAD_FRAME_H
#define QUORAD_FRAME_H

#include <stddef.h>
#include <stdint.h>

/* Continues `crc`, which starts at 0, as zlib's crc32 does. */
uint32_t quorad_crc32(uint32_t crc, const void *bytes, size_t count);

typedef struct {
    uint32_t crc;
} frame;

frame quorad_frame_begin(void);
void quorad_frame_add(frame *f, const void *bytes, size_t count);
void quorad_frame_end(frame *f);

#endif
