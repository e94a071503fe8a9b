/* What a radar sees when nothing moves: noise, hum, a fan. */
#ifndef QUORAD_FLOOR_H
#define QUORAD_FLOOR_H

#include <stddef.h>

/* A map, whether it is stored whole, packed or computed on demand. A row lasts until the next. */
typedef struct {
    const float *(*row)(const void *owner, size_t frame);
    const void *owner;
} map_rows;

static inline const float *row_of(map_rows map, size_t frame) {
    return map.row(map.owner, frame);
}

/* The value that sorting would put at `rank`. Reorders the values. */
float quorad_select(float *values, size_t count, size_t rank);

/* floor[bins] = the mean of the quietest eighth of map[frames][bins], ranked by `levels`.
 * `scratch` holds `frames` floats. */
void quorad_quiet_floor(map_rows map, const float *levels, size_t frames, size_t bins,
                        float *scratch, float *floor);

#endif
