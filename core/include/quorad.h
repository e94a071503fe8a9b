/* Quorad's core: radar samples in, a vote of a few bits out.
 *
 *   samples -> quorad_detector -> one motion -> quorad_voter -> vote -> quorad_pack_vote
 *
 * The voter runs three stages, each callable alone: samples -> map (quorad_extract_map),
 * map -> features (quorad_extract_features) and features -> vote (quorad_judge).
 *
 * The core allocates nothing, does no I/O and keeps no global state. For each object, X_size gives
 * the bytes that it needs, or 0 if an argument is out of range. X_init builds it in that much
 * memory, of any alignment, which stays the caller's and must not move; it returns NULL where
 * X_size gives 0 or the processor lacks the instruction set. An object serves one thread at a time.
 *
 * Samples are floats, I then Q, and counts are in such pairs. */
#ifndef QUORAD_H
#define QUORAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    QUORAD_MIN_WINDOW = 8,
    QUORAD_MAX_WINDOW = 4096,
    QUORAD_MAX_FACTOR = 1048576,
    QUORAD_MAX_CLASSES = 64,
    QUORAD_MAX_BITS = 32,
    QUORAD_MAX_FEATURES = 4194304
};

/* The largest I or Q of a usable sample: a spectrum's power must fit a float. */
extern const float quorad_max_value;

/* ---- Instruction sets ---- */

typedef enum { QUORAD_SCALAR, QUORAD_NEON, QUORAD_AVX2, QUORAD_AVX512 } quorad_simd;

bool quorad_simd_available(quorad_simd simd);
quorad_simd quorad_simd_best(void);

/* ---- Decimator ----
 * Moves `shift` (cycles a sample) to 0 Hz and keeps every `factor`-th sample. The inner 60% of the
 * output band is flat within 0.8 dB and its aliases are 60 dB down. The output lags by 4 of its
 * own samples. Any chunking gives the same samples, bit for bit. */

typedef struct quorad_decimator quorad_decimator;

size_t quorad_decimator_size(uint32_t factor);
quorad_decimator *quorad_decimator_init(void *memory, uint32_t factor, double shift,
                                        quorad_simd simd);
/* Writes at most count / factor + 1 samples and returns their number. */
size_t quorad_decimate(quorad_decimator *decimator, const float *iq, size_t count, float *out);

/* ---- Resampler ----
 * Changes the rate by any `ratio` (input over output, from 1/64), much as the decimator does.
 * It gives no output until its filters are full, so strong leakage causes no start-up click. */

typedef struct quorad_resampler quorad_resampler;

size_t quorad_resampler_size(double ratio);
quorad_resampler *quorad_resampler_init(void *memory, double ratio, quorad_simd simd);
/* Writes at most (count + 1) / ratio * 1.000001 + 2 samples and returns their number. */
size_t quorad_resample(quorad_resampler *resampler, const float *iq, size_t count, float *out);
/* Where output sample `index` lies, in input samples. */
double quorad_resampler_position(const quorad_resampler *resampler, double index);

/* ---- Cleaner: a resampler that mends the receiver's faults on the way down ---- */

enum {
    QUORAD_BRIDGE_JUMPS = 1,  /* clicks, and steps of the gain or the offset */
    QUORAD_FOLLOW_CARRIER = 2 /* moves the leakage to 0 Hz while it outweighs all else */
};

typedef struct quorad_cleaner quorad_cleaner;

/* `cleaning` is a sum of the above. With 0 it is the resampler, and is used like it. */
size_t quorad_cleaner_size(double working_rate, double input_rate);
quorad_cleaner *quorad_cleaner_init(void *memory, uint32_t cleaning, double working_rate,
                                    double input_rate, quorad_simd simd);
size_t quorad_clean(quorad_cleaner *cleaner, const float *iq, size_t count, float *out);
double quorad_cleaner_position(const quorad_cleaner *cleaner, double index);

/* ---- STFT: magnitudes under a periodic Hann window ---- */

typedef struct {
    uint32_t window;
    uint32_t hop;
    int32_t first_bin; /* -window / 2 to 0; a frame holds `bins` bins from here upwards */
    uint32_t bins;
    uint32_t detrend; /* 1 removes each windowed frame's mean and slope: leakage and breathing */
} quorad_framing;

typedef struct quorad_stft quorad_stft;

size_t quorad_stft_size(const quorad_framing *framing);
quorad_stft *quorad_stft_init(void *memory, const quorad_framing *framing, quorad_simd simd);
/* The number of whole frames in `count` samples. */
size_t quorad_frames(const quorad_framing *framing, size_t count);
/* Reads (frames - 1) * hop + window samples and writes map[frames][bins]. */
void quorad_spectrogram(quorad_stft *stft, const float *iq, size_t frames, float *map);

/* Reorders map[frames][bins] into quorad_tiled_count floats, in the STFT's own order:
 * [frame % tiles][bin][frame / tiles], where tiles = ceil(frames / 16), padded with zeros. */
size_t quorad_tiled_count(size_t frames, size_t bins);
void quorad_tile(const float *map, size_t frames, size_t bins, float *tiled);
/* out[o] = the sum of the spectrogram times weights[o] (tiled), without storing the spectrogram. */
void quorad_project(quorad_stft *stft, const float *iq, size_t frames, const float *weights,
                    size_t outputs, float *out);

/* ---- Ranger: a range radar's sweeps to frames ----
 * A frame is [2][bins] magnitudes of what moves: by range, from 0 to `reach`; then by Doppler, from
 * -`doppler` to `doppler`, with approach above 0. Antennas add their powers. */

typedef enum {
    QUORAD_PROFILES, /* bin 0 is at range 0; the phase of a point that comes closer advances */
    QUORAD_SWEEPS,   /* frequency f rises in equal steps, and a delay t gives exp(-2 pi j f t) */
    QUORAD_CHIRPS,   /* FMCW beat samples: the conjugate of that, so range is a positive tone */
    QUORAD_PULSES    /* an impulse radar's real samples, in I; Q is 0 */
} quorad_echo_kind;

enum { QUORAD_MAX_SWEEP = 16384, QUORAD_MAX_ANTENNAS = 64 };

typedef struct {
    uint32_t kind; /* a quorad_echo_kind */
    uint32_t antennas;
    uint32_t values;  /* a sweep is [antennas][values] samples */
    uint32_t clutter; /* sweeps to each side of one, whose mean it loses; 0 removes nothing */
    uint32_t window;  /* sweeps under the Hamming window that gives Doppler */
    uint32_t bins;
    double reach;   /* a share of the profile, which for sweeps and chirps ends where range folds */
    double doppler; /* cycles a sweep */
    double hop;     /* sweeps a frame, whole or not; frame n begins at sweep n * hop */
} quorad_ranging;

typedef struct quorad_ranger quorad_ranger;

size_t quorad_ranger_size(const quorad_ranging *ranging);
quorad_ranger *quorad_ranger_init(void *memory, const quorad_ranging *ranging, quorad_simd simd);
/* Starts afresh at that frame of a recording. Returns the sweep to write first. */
uint64_t quorad_ranger_seek(quorad_ranger *ranger, uint64_t frame);
/* Writes at most (count + 1) / hop + 1 frames and returns their number. They lag by clutter +
 * window / 2 sweeps. Any chunking gives the same frames. Those that depend on a sweep with a
 * sample that is not usable are NaN. */
size_t quorad_range(quorad_ranger *ranger, const float *iq, size_t count, float *frames);
/* Ends the input, and writes the frames that lag: at most (clutter + window) / hop + 1. */
size_t quorad_ranger_finish(quorad_ranger *ranger, float *frames);

/* ---- Detector: finds the motions in a stream ----
 * With a `framing` of window 0 it takes ready-made frames: each "sample" is then `bins` magnitudes,
 * both rates are the frames a second, and `breadth` counts bins. A value below 0 is not usable. */

typedef struct {
    float threshold; /* dB above its own floor at which a Doppler bin counts as moving */
    float breadth;   /* Hz of moving bins that make a motion; 0 takes a single bin */
    float memory;    /* seconds over which the floor is learned; what lasts longer becomes floor */
    float split;     /* seconds of quiet that end a motion */
    float margin;    /* seconds handed over on each side of a motion, at most `split` */
    float shortest;  /* seconds; briefer bursts are ignored */
    float longest;   /* seconds; a longer motion comes in pieces that overlap by half */
    union {
        float piece;  /* seconds in such a piece, at most `longest`; 0 is the same as that */
        float window; /* its name in 0.1.0 */
    };
    float whole;    /* seconds; a briefer motion may be only the first part of one... */
    float patience; /* ...so it takes this many seconds of quiet, if that is more, to end it */
} quorad_detection;

typedef struct {
    double start; /* seconds of input */
    double stop;
    double emitted; /* when the motion became known */
    float peak;     /* dB above the floor */
    bool continues; /* a second or later piece of one long motion */
    /* The motion and its margins at the working rate, valid until the detector's next call. */
    const float *iq;
    size_t count;
} quorad_motion;

typedef struct quorad_detector quorad_detector;

size_t quorad_detector_size(const quorad_framing *framing, const quorad_detection *detection,
                            double working_rate, double input_rate);
quorad_detector *quorad_detector_init(void *memory, const quorad_framing *framing,
                                      const quorad_detection *detection, double working_rate,
                                      double input_rate, quorad_simd simd);
/* The most samples that one motion can hold. */
size_t quorad_longest_motion(const quorad_framing *framing, const quorad_detection *detection,
                             double working_rate);
/* Gives it a cleaner's `cleaning`. Call it before the first write. */
void quorad_detector_clean(quorad_detector *detector, uint32_t cleaning);
/* Takes some of the samples and returns how many; those that are not usable are a gap. Call
 * quorad_detector_next until it returns false before writing more. Any chunking gives the same
 * motions. */
size_t quorad_detector_write(quorad_detector *detector, const float *iq, size_t count);
/* A gap of so many samples, or of 0 if their number is not known. A motion that is not parted from
 * it by `split` seconds of quiet is dropped, on either side. Call quorad_detector_next after it. */
void quorad_detector_skip(quorad_detector *detector, uint64_t samples);
/* Ends the input, so that quorad_detector_next also gives a motion still in progress. */
void quorad_detector_finish(quorad_detector *detector);
/* Begins another input, with the floor that it has learned. Times count from 0 again,
 * and a motion still in progress is dropped. */
void quorad_detector_resume(quorad_detector *detector);
bool quorad_detector_next(quorad_detector *detector, quorad_motion *motion);

/* ---- Features ---- */

typedef enum {
    QUORAD_PLAIN,         /* the magnitudes as they are, tiled */
    QUORAD_MAP,           /* their square roots on a fixed grid, free of gain */
    QUORAD_CHANNELS,      /* [channel][time]: each frame's shape, centroid, spread and level */
    QUORAD_KERNELS,       /* short convolutions of those channels, pooled early and late */
    QUORAD_VIEW_CHANNELS, /* [view][channel][time]: the channels of the motion as it is, at an even
                             pace, and with only what changes */
    QUORAD_VIEWS /* [family][view][sibling][pool]: each view has a third of the kernels, in order.
                    They come in families, which use the channels and dilation of their first */
} quorad_feature_kind;

enum { QUORAD_VIEW_COUNT = 3, QUORAD_VIEW_TIMES = 32, QUORAD_SIBLINGS = 4, QUORAD_POOLS = 3 };

typedef struct {
    uint32_t kind;    /* a quorad_feature_kind */
    uint32_t planes;  /* a map is [planes][frames][bins]; from samples there is one plane */
    uint32_t isolate; /* 1 subtracts the quietest frames' spectrum and trims to the motion */
    uint32_t times;   /* frames after stretching: 16 n for kernels, 32 for views */
    uint32_t bands;   /* bins after pooling */
    uint32_t kernels;
} quorad_recipe;

enum { QUORAD_KERNEL_INPUTS = 3, QUORAD_KERNEL_TAPS = 5, QUORAD_MAX_DILATION = 4 };

typedef struct {
    uint16_t channel[QUORAD_KERNEL_INPUTS];
    uint16_t dilation;
    float weight[QUORAD_KERNEL_INPUTS][QUORAD_KERNEL_TAPS];
    float threshold;
} quorad_kernel;

typedef struct quorad_extractor quorad_extractor;

/* The length of a feature vector, or 0 if the recipe is out of range. */
size_t quorad_feature_count(const quorad_framing *framing, const quorad_recipe *recipe);
/* For ready-made maps, `framing` has window 0 and only its `bins` counts. `kernels` must outlive
 * the extractor. It accepts maps of up to `max_frames` frames. */
size_t quorad_extractor_size(const quorad_framing *framing, const quorad_recipe *recipe,
                             size_t max_frames);
quorad_extractor *quorad_extractor_init(void *memory, const quorad_framing *framing,
                                        const quorad_recipe *recipe, const quorad_kernel *kernels,
                                        size_t max_frames, quorad_simd simd);
/* The frames that quorad_extract_map writes for `count` samples. Plain features need a fixed
 * number, so they take the middle of a longer motion and extend the ends of a shorter one. */
size_t quorad_map_frames(const quorad_framing *framing, const quorad_recipe *recipe, size_t count);
/* Both return false if there is no frame, or a number of frames that they cannot take. */
bool quorad_extract_map(quorad_extractor *extractor, const float *iq, size_t count, float *map);
bool quorad_extract_features(quorad_extractor *extractor, const float *map, size_t frames,
                             float *features);

/* ---- Codebook: probabilities as whole multiples of 1 / k ---- */

typedef struct {
    uint32_t classes;
    uint32_t k;
    uint64_t size;    /* codewords; spare indices follow them */
    quorad_simd simd; /* that encodes: the best, unless you set another */
} quorad_codebook;

/* The finest codebook that leaves `spare` indices free. False if not even k = 1 fits. */
bool quorad_codebook_init(quorad_codebook *book, uint32_t classes, uint32_t bits, uint32_t spare);
/* The nearest codeword to each row of p[count][classes], scaled to sum to 1.
 * False if a row has a negative or non-finite entry or only zeros, or `simd` is not available. */
bool quorad_encode(const quorad_codebook *book, const double *p, size_t count, uint32_t *indices);
/* Reserves one pulse for the likeliest class of each row, in place. The row's codeword then has
 * that class, the first of equals, as its only winner. Rows must sum to 1. */
void quorad_keep_winner(const quorad_codebook *book, double *p, size_t count);

/* False if an index is no codeword. */
bool quorad_decode(const quorad_codebook *book, const uint32_t *indices, size_t count, double *p);

/* ---- One radar's model ----
 * A flat little-endian block, aligned to 4 bytes: a quorad_header, a quorad_refinements, then
 *
 *   quorad_kernel kernels[recipe.kernels]
 *   float weights[centres - 1][features]    vector = weights . features + offset
 *   float offset[centres - 1]
 *   float centres[centres][centres - 1]
 *
 * and, only if `spare`, what each class is usually like:
 *
 *   float usual[classes]                    the squared distance of its takes from its centre
 *   float scale[described]                  deviation = scale * features - mean
 *   float shapes[classes][1 + axes][described]  its mean, then its orthonormal main axes
 *   float overall[described]                the mean of all classes
 *
 * Version 1 has neither the refinements nor `overall`. */

enum { QUORAD_BLOCK_MAGIC = 0x44524F51, QUORAD_BLOCK_VERSION = 1, QUORAD_REFINED_VERSION = 2 };
enum { QUORAD_MAX_AXES = 32, QUORAD_MOST_DOUBT = 60 };

typedef struct {
    uint32_t classes;
    uint32_t centres; /* `classes`, or one more for motions to ignore */
    uint32_t bits;    /* 0: no codeword is made */
    uint32_t spare;   /* 1 keeps an index for "not a motion I know" */
    float sharpness;  /* probability = softmax(-sharpness * squared distance) */
    uint32_t axes;
    /* For the nearest class, novelty = distance_weight * log(squared distance / usual)
     *     + residual_weight * log(the squared deviation that its axes leave)
     *     - overall_weight * log(the squared deviation from `overall`).
     * From doubt_from to novelty_limit, a share of the probability that grows to most_doubt is
     * spread evenly over the classes. Past the limit the motion is not known. */
    float distance_weight;
    float residual_weight;
    float doubt_from;
    float novelty_limit;
} quorad_voting;

typedef struct {
    uint32_t magic;
    uint32_t version;
    float rate; /* the working rate in Hz; 0 for ready-made maps */
    quorad_framing framing;
    quorad_detection detection;
    quorad_recipe recipe;
    quorad_voting voting;
} quorad_header;

/* How the listener picks what to vote on. */
typedef enum {
    QUORAD_BY_QUIET, /* each motion that the detector finds */
    QUORAD_SPOTTING, /* also the spans that it knows, inside other activity */
    /* For activities that run into each other: a window of `piece` seconds, at QUORAD_SLIDES steps
     * a window, while it holds any activity. Each but the first of a run `continues`. */
    QUORAD_SLIDING
} quorad_search;

enum { QUORAD_SLIDES = 6 };

typedef struct {
    uint32_t keeps_winner; /* 1 calls quorad_keep_winner before encoding; 0 in version 1 */
    uint32_t described;    /* how many of the first features the shapes have; all in version 1 */
    float overall_weight;  /* 0 in version 1 */
    float most_doubt;      /* QUORAD_MOST_DOUBT percent in version 1 */
    uint32_t cleaning;     /* for the cleaner; 0 in version 1 */
    uint32_t search;       /* a quorad_search; 0 in version 1 */
    float spot_limit;      /* the most novelty of a motion that no quiet sets apart */
    /* At 0, as in version 1, a motion nearest to those to ignore is not known. Otherwise its
     * novelty gains this times its squared distance from the nearest class less that from them. */
    float margin_weight;
} quorad_refinements;

/* A view of a block, which must outlive it. */
typedef struct {
    const quorad_header *header;
    size_t features;
    quorad_codebook book;
    const quorad_kernel *kernels;
    const float *weights;
    const float *offset;
    const float *centres;
    const float *usual;
    const float *scale;
    const float *shapes;
    const float *overall; /* NULL in version 1 */
    quorad_refinements refinements;
} quorad_model;

/* Checks a block from any source. Returns NULL, or a sentence that names what is wrong. */
const char *quorad_model_open(quorad_model *model, const void *block, size_t size);

/* ---- Empirical mode decomposition ---- */

enum { QUORAD_MAX_EMD_LENGTH = 1048576 };

/* How many floats of scratch a signal of `length` values needs. */
size_t quorad_emd_scratch(size_t length);
/* The fastest mode of each of `count` signals, after `sifts` siftings; zeros for a signal with
 * under two maxima or minima. The next mode is the first of what remains. The arrays must not
 * overlap. Returns false if `length` is over the limit. */
bool quorad_emd_first_modes(const float *signals, size_t count, size_t length, unsigned sifts,
                            float *scratch, float *modes);

/* ---- Votes ---- */

typedef struct {
    float vector[QUORAD_MAX_CLASSES];         /* centres - 1 are used */
    double probabilities[QUORAD_MAX_CLASSES]; /* `classes` are used */
    float novelty;
    bool known;
    uint32_t index; /* the codeword, or book.size if not `known` */
} quorad_vote;

typedef struct quorad_voter quorad_voter;

size_t quorad_voter_size(const quorad_model *model, size_t max_frames);
quorad_voter *quorad_voter_init(void *memory, const quorad_model *model, size_t max_frames,
                                quorad_simd simd);
/* From features, from a map, or from samples at the working rate. Each returns false if the input
 * is too short or too long, or its numbers overflow. */
bool quorad_judge(quorad_voter *voter, const float *features, quorad_vote *vote);
bool quorad_vote_on_map(quorad_voter *voter, const float *map, size_t frames, quorad_vote *vote);
bool quorad_vote_on_samples(quorad_voter *voter, const float *iq, size_t count, quorad_vote *vote);

/* ---- Batches: many takes of one length, each treated as if it came alone ---- */

typedef struct {
    const float *values;
    size_t count;
    size_t length; /* of each take, in samples or in frames */
    size_t stride; /* floats from one take to the next */
} quorad_takes;

/* `memory` holds quorad_cleaner_size bytes. Returns the samples made of each take. */
size_t quorad_clean_takes(void *memory, uint32_t cleaning, double working_rate, double input_rate,
                          quorad_simd simd, quorad_takes takes, float *out, size_t out_stride);
/* These two stop at a take that they cannot use, and return how many are done. */
size_t quorad_vote_on_takes(quorad_voter *voter, quorad_takes takes, bool maps, quorad_vote *votes);
/* `map` is room for one take's map of so many `frames`, or NULL if the takes are maps. */
size_t quorad_extract_takes(quorad_extractor *extractor, quorad_takes takes, float *map,
                            size_t frames, float *features, size_t feature_count);

/* ---- Listener: a detector and a voter, set up as a model says ----
 * A model of ready-made maps takes frames of [planes][bins], if its `detection` is set. */

typedef struct quorad_listener quorad_listener;

size_t quorad_listener_size(const quorad_model *model, double input_rate);
quorad_listener *quorad_listener_init(void *memory, const quorad_model *model, double input_rate,
                                      quorad_simd simd);
/* Write, skip and finish through this, and call quorad_listener_next in place of its own. */
quorad_detector *quorad_listener_detector(quorad_listener *listener);
bool quorad_listener_next(quorad_listener *listener, quorad_motion *motion, quorad_vote *vote);

/* ---- Messages, all little-endian ----
 *
 *   byte      0     1-2     3...
 *   vote    | tag | stamp | the index, in (bits + 7) / 8 bytes
 *   vector  | tag | stamp | centres - 1 float32, or nothing for "not a motion I know" */

enum { QUORAD_MAX_MESSAGE = 259 };

typedef struct {
    uint8_t tag;
    uint16_t stamp;
} quorad_envelope;

enum { QUORAD_TICKS_A_SECOND = 100 };

/* A motion's middle in ticks, wrapping, with `continues` in place of the lowest bit. */
uint16_t quorad_motion_stamp(double middle, bool continues);

/* Both return the number of bytes written. */
size_t quorad_pack_vote(const quorad_model *model, quorad_envelope envelope,
                        const quorad_vote *vote, uint8_t *message);
size_t quorad_pack_vector(const quorad_model *model, quorad_envelope envelope,
                          const quorad_vote *vote, uint8_t *message);
/* Both return false for a message that this model cannot have made. A vote fills `known`, `index`
 * and `probabilities`; a vector fills `known` and `vector`. */
bool quorad_unpack_vote(const quorad_model *model, const uint8_t *message, size_t size,
                        quorad_envelope *envelope, quorad_vote *vote);
bool quorad_unpack_vector(const quorad_model *model, const uint8_t *message, size_t size,
                          quorad_envelope *envelope, quorad_vote *vote);

#ifdef __cplusplus
}
#endif
#endif
