#include <float.h>
#include <math.h>

#include "extractor.h"
#include "numbers.h"

_Static_assert(sizeof(quorad_header) == 136 && sizeof(quorad_kernel) == 72,
               "stored blocks depend on these sizes");

static const char *check_voting(quorad_model *model) {
    const quorad_voting *v = &model->header->voting;
    if (!within(v->classes, 1, QUORAD_MAX_CLASSES) || v->centres < 2 || v->spare > 1 ||
        !within(v->centres, v->classes, v->classes + v->spare) || v->axes > QUORAD_MAX_AXES)
        return "the number of classes is out of range";
    if (v->classes == 1 && v->bits <= QUORAD_MAX_BITS) /* its vote says only whether it is known */
        model->book = (quorad_codebook){1, 1, 1, quorad_simd_best()};
    else if (v->bits && !quorad_codebook_init(&model->book, v->classes, v->bits, v->spare))
        return "the bits do not suit the number of classes";
    if (!within(v->sharpness, FLT_MIN, FLT_MAX) ||
        !isfinite(v->distance_weight + v->residual_weight + v->doubt_from + v->novelty_limit))
        return "a voting setting is out of range";
    return NULL;
}

static const char *check_header(quorad_model *model) {
    const quorad_header *h = model->header;
    if (h->magic != QUORAD_BLOCK_MAGIC)
        return "this is not a radar's model";
    if (!within(h->version, QUORAD_BLOCK_VERSION, QUORAD_REFINED_VERSION))
        return "the block comes from another version of Quorad";
    model->features = quorad_feature_count(&h->framing, &h->recipe);
    if (!model->features)
        return "the STFT or feature settings are out of range";
    if (h->framing.window ? !quorad_detector_size(&h->framing, &h->detection, h->rate, h->rate)
                          : h->rate != 0)
        return "the rate or a detector setting is out of range";
    return check_voting(model);
}

static const char *read_refinements(quorad_model *model, size_t size) {
    quorad_refinements *r = &model->refinements;
    *r = (quorad_refinements){.described = (uint32_t)model->features,
                              .most_doubt = QUORAD_MOST_DOUBT / 100.0f};
    if (model->header->version < QUORAD_REFINED_VERSION)
        return NULL;
    if (size < sizeof *model->header + sizeof *r)
        return "the block is cut short";
    *r = *(const quorad_refinements *)(model->header + 1);
    bool valid = r->keeps_winner <= 1 && r->described <= model->features &&
                 isfinite(r->overall_weight + r->spot_limit + r->margin_weight) &&
                 within(r->most_doubt, 0, 1) &&
                 r->cleaning <= (QUORAD_BRIDGE_JUMPS | QUORAD_FOLLOW_CARRIER) &&
                 r->search <= QUORAD_SLIDING;
    return valid ? NULL : "a voting setting is out of range";
}

const char *quorad_model_open(quorad_model *model, const void *block, size_t size) {
    if ((uintptr_t)block % sizeof(float))
        return "the block is not aligned to 4 bytes";
    if (size < sizeof(quorad_header))
        return "the block is cut short";
    *model = (quorad_model){.header = block};
    const char *fault = check_header(model);
    if (fault || (fault = read_refinements(model, size)))
        return fault;

    const quorad_header *h = model->header;
    size_t centres = h->voting.centres, outputs = centres - 1, features = model->features;
    uint64_t classes = h->voting.classes, floats = (uint64_t)outputs * (features + 1 + centres);
    bool refined = h->version >= QUORAD_REFINED_VERSION;
    size_t head = sizeof *h + refined * sizeof(quorad_refinements);
    uint64_t described = model->refinements.described,
             shapes = classes * (1 + h->voting.axes) * described;
    if (h->voting.spare)
        floats += classes + described + shapes + refined * described;
    if (size != head + h->recipe.kernels * sizeof(quorad_kernel) + floats * sizeof(float))
        return "the block's length does not match its header";
    model->kernels = (const quorad_kernel *)((const char *)block + head);
    model->weights = (const float *)(model->kernels + h->recipe.kernels);
    model->offset = model->weights + outputs * features;
    model->centres = model->offset + outputs;
    if (h->voting.spare) {
        model->usual = model->centres + centres * outputs;
        model->scale = model->usual + classes;
        model->shapes = model->scale + described;
        model->overall = refined ? model->shapes + shapes : NULL;
    }
    if (!quorad_kernels_valid(&h->recipe, model->kernels))
        return "a kernel is out of range";
    for (size_t i = 0; i < floats; i++)
        if (!isfinite(model->weights[i]))
            return "a weight is not a finite number";
    return NULL;
}
