/* What the model and the voter need of the extractor beyond its public face. */
#ifndef QUORAD_EXTRACTOR_H
#define QUORAD_EXTRACTOR_H

#include "quorad.h"

bool quorad_kernels_valid(const quorad_recipe *recipe, const quorad_kernel *kernels);

/* Features other than plain, with no map: each frame is transformed anew whenever it is needed.
 * `row` holds one frame. */
bool quorad_extract_unstored(quorad_extractor *extractor, const float *iq, size_t frames,
                             float *row, float *features);

/* Plain features of at least one sample, times `weights`, in one pass. */
void quorad_extract_projection(quorad_extractor *extractor, const float *iq, size_t count,
                               const float *weights, size_t outputs, float *out);

#endif
