/* What a radar sees when nothing moves: noise, hum, a fan. */
#ifndef QUORAD_FLOOR_H
#define QUORAD_FLOOR_H

#include <stddef.h>

/* The value that sorting would put at `rank`. Reorders the values. */
float quorad_select(float *values, size_t count, size_t rank);

/* floor[bins] = the mean of the quietest eighth of map[frames][bins], ranked by `levels`.
 * `scratch` holds `frames` floats. */
void quorad_quiet_floor(const float *map, const float *levels, size_t frames, size_t bins,
                        float *scratch, float *floor);

#endif
