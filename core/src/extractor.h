/* What the model and the voter need of the extractor beyond its public face. */
#ifndef QUORAD_EXTRACTOR_H
#define QUORAD_EXTRACTOR_H

#include "quorad.h"

bool quorad_kernels_valid(const quorad_recipe *recipe, const quorad_kernel *kernels);

/* Plain features of at least one sample, times `weights`, in one pass. */
void quorad_extract_projection(quorad_extractor *extractor, const float *iq, size_t count,
                               const float *weights, size_t outputs, float *out);

#endif
