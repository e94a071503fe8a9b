/* A Quorad radar on a microcontroller. A port supplies two functions and calls quorad_run. */
#ifndef QUORAD_RADAR_H
#define QUORAD_RADAR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Waits for samples, writes up to `most` pairs of I and Q, and returns their number; 0 ends the
 * run. Q is 0 on a radar with one channel. NaN stands for a sample that was lost. */
size_t quorad_port_read(float *iq, size_t most);
/* Returns once the bytes are sent or queued. */
void quorad_port_send(const uint8_t *bytes, size_t count);

typedef struct {
    double rate;   /* of the port's samples, in Hz */
    bool recorded; /* they come from a recording, at any pace */
    void *memory;
    size_t size;
} quorad_board;

/* Votes until the samples end. Returns the memory that the model needs, or 0 if it cannot run at
 * this rate. A board that cannot vote still reads its samples, and says why in each heartbeat. */
size_t quorad_run(const quorad_board *board);

/* `quorad export` writes the definition. */
typedef struct {
    uint8_t id[8];
    const char *radar;
    bool sends_vectors;
    bool one_channel, swaps_iq; /* as its takes were read */
    const uint32_t *block;
    size_t size;
} quorad_export;

extern const quorad_export quorad_exported;

#endif
