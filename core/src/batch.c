/* Many takes of one length in one call. */
#include "quorad.h"

size_t quorad_clean_takes(void *memory, uint32_t cleaning, double working_rate, double input_rate,
                          quorad_simd simd, quorad_takes takes, float *out, size_t out_stride) {
    size_t made = 0;
    for (size_t take = 0; take < takes.count; take++) {
        quorad_cleaner *cleaner =
            quorad_cleaner_init(memory, cleaning, working_rate, input_rate, simd);
        if (!cleaner)
            return 0;
        made = quorad_clean(cleaner, takes.values + take * takes.stride, takes.length,
                            out + take * out_stride);
    }
    return made;
}

size_t quorad_vote_on_takes(quorad_voter *voter, quorad_takes takes, bool maps,
                            quorad_vote *votes) {
    for (size_t take = 0; take < takes.count; take++) {
        const float *values = takes.values + take * takes.stride;
        if (!(maps ? quorad_vote_on_map(voter, values, takes.length, votes + take)
                   : quorad_vote_on_samples(voter, values, takes.length, votes + take)))
            return take;
    }
    return takes.count;
}

size_t quorad_extract_takes(quorad_extractor *extractor, quorad_takes takes, float *map,
                            size_t frames, float *features, size_t feature_count) {
    for (size_t take = 0; take < takes.count; take++) {
        const float *values = takes.values + take * takes.stride;
        if (map && !quorad_extract_map(extractor, values, takes.length, map))
            return take;
        if (!quorad_extract_features(extractor, map ? map : values, frames,
                                     features + take * feature_count))
            return take;
    }
    return takes.count;
}
