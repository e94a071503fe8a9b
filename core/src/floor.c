#include "floor.h"

#include <string.h>

float quorad_select(float *values, size_t count, size_t rank) {
    ptrdiff_t low = 0, high = (ptrdiff_t)count - 1, target = (ptrdiff_t)rank;
    while (low < high) {
        float pivot = values[low + (high - low) / 2];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (pivot < values[right])
                right--;
            if (left <= right) {
                float held = values[left];
                values[left++] = values[right];
                values[right--] = held;
            }
        }
        if (right < target)
            low = left;
        if (target < left)
            high = right;
    }
    return values[rank];
}

void quorad_quiet_floor(map_rows map, const float *levels, size_t frames, size_t bins,
                        float *scratch, float *floor) {
    memcpy(scratch, levels, frames * sizeof *levels);
    float limit = quorad_select(scratch, frames, frames / 8), quiet = 0;
    memset(floor, 0, bins * sizeof *floor);
    for (size_t frame = 0; frame < frames; frame++) {
        if (levels[frame] > limit)
            continue;
        const float *row = row_of(map, frame);
        for (size_t bin = 0; bin < bins; bin++)
            floor[bin] += row[bin];
        quiet++;
    }
    for (size_t bin = 0; bin < bins; bin++)
        floor[bin] /= quiet;
}
