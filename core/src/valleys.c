#include "valleys.h"

#include "numbers.h"

static const float DEPTH = 10; /* under the peaks on both sides */
static const float BOTTOM = 2; /* levels this close to the lowest are in the valley */

void quorad_valleys_begin(valleys *v, uint64_t frame) {
    *v = (valleys){.ring = {{frame, frame, true}}, .count = 1, .inside = true, .extreme = 1};
}

void quorad_valleys_follow(valleys *v, uint64_t frame, bool quiet, float level) {
    valley *last = &v->ring[(v->count - 1) % KEPT_VALLEYS];
    if (!v->inside) {
        v->inside = quiet || DEPTH * level < v->extreme;
        if (v->inside)
            v->ring[v->count++ % KEPT_VALLEYS] = (valley){frame, frame + 1, quiet};
        v->extreme = v->inside ? level : larger(v->extreme, level);
    } else if (last->quiet ? !quiet : level > DEPTH * v->extreme) {
        v->inside = false;
        v->extreme = level;
    } else if (!last->quiet && (quiet || BOTTOM * level < v->extreme)) {
        *last = (valley){frame, frame + 1, quiet};
        v->extreme = level;
    } else if (quiet || level < BOTTOM * v->extreme) {
        last->to = frame + 1;
    }
}
