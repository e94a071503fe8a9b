/* Where a stream's activity dips: the places at which one motion may end and the next begin. */
#ifndef QUORAD_VALLEYS_H
#define QUORAD_VALLEYS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { KEPT_VALLEYS = 12 };

/* The frames [from, to). */
typedef struct {
    uint64_t from, to;
    bool quiet; /* it reaches the floor */
} valley;

typedef struct {
    valley ring[KEPT_VALLEYS];
    uint64_t count;
    bool inside;   /* of the last one, which may still move */
    float extreme; /* its depth, or the peak since */
} valleys;

/* Begins in a valley. */
void quorad_valleys_begin(valleys *v, uint64_t frame);
void quorad_valleys_follow(valleys *v, uint64_t frame, bool quiet, float level);

static inline const valley *valley_at(const valleys *v, uint64_t number) {
    return &v->ring[number % KEPT_VALLEYS];
}

#endif
