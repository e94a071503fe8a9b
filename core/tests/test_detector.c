#include "check.h"

enum { WORKING_RATE = 1000, SECONDS = 30, MOST = 32 };

static const quorad_framing FRAMING = {
    .window = 64, .hop = 16, .first_bin = -24, .bins = 49, .detrend = 1};
static const quorad_detection DETECTION = {.threshold = 15,
                                           .memory = 10,
                                           .split = 0.3f,
                                           .margin = 0.2f,
                                           .shortest = 0.3f,
                                           .longest = 1.5f};

/* A motion, a blip, a motion that needs several pieces, and one that the input's end cuts off. */
static const double BURSTS[][2] = {{4, 5}, {9, 9.02}, {15, 18}, {29.2, SECONDS}};

typedef struct {
    size_t count;
    quorad_motion motions[MOST];
} findings;

static float *stream(double rate) {
    size_t count = (size_t)(SECONDS * rate);
    float *iq = noise_floats(2 * count);
    add_tone(iq, 0, count, 0, 300);
    for (size_t i = 0; i < COUNT(BURSTS); i++)
        add_tone(iq, (size_t)(BURSTS[i][0] * rate), (size_t)(BURSTS[i][1] * rate), 120 / rate, 10);
    return iq;
}

static void drain(quorad_detector *detector, findings *found) {
    quorad_motion motion;
    while (quorad_detector_next(detector, &motion)) {
        CHECK(found->count < MOST);
        CHECK(motion.count <= quorad_longest_motion(&FRAMING, &DETECTION, WORKING_RATE));
        motion.iq = memcpy(floats(2 * motion.count), motion.iq, 2 * motion.count * sizeof(float));
        found->motions[found->count++] = motion;
    }
}

static findings listen(const float *iq, double rate, size_t chunk, quorad_simd simd) {
    CASE("rate %g, chunks of %zu, simd %d", rate, chunk, simd);
    void *memory = object_memory(quorad_detector_size(&FRAMING, &DETECTION, WORKING_RATE, rate));
    quorad_detector *detector =
        quorad_detector_init(memory, &FRAMING, &DETECTION, WORKING_RATE, rate, simd);
    findings found = {0};
    for (size_t left = (size_t)(SECONDS * rate); left;) {
        size_t taken = quorad_detector_write(detector, iq, chunk < left ? chunk : left);
        CHECK(taken && taken <= chunk && taken <= left);
        iq += 2 * taken;
        left -= taken;
        drain(detector, &found);
    }
    quorad_detector_finish(detector);
    drain(detector, &found);
    return found;
}

static void finds_the_bursts(const findings *found) {
    CHECK(found->count >= 4);
    const quorad_motion *first = found->motions, *last = first + found->count - 1;
    CHECK(near(first->start, 4, 0.15) && near(first->stop, 5, 0.15) && !first->continues);
    CHECK(first->emitted >= first->stop && first->peak > DETECTION.threshold);
    CHECK(near(first[1].start, 15, 0.15) && !first[1].continues);
    for (const quorad_motion *piece = first + 2; piece < last; piece++)
        CHECK(piece->continues && near(piece->stop - piece->start, DETECTION.longest, 0.05));
    CHECK(near(last[-1].stop, 18, 0.5) && near(last->start, 29.2, 0.15) && !last->continues);
}

static void are_the_same(const findings *some, const findings *others) {
    CHECK(some->count == others->count);
    for (size_t i = 0; i < some->count; i++) {
        const quorad_motion *a = some->motions + i, *b = others->motions + i;
        CHECK(a->start == b->start && a->stop == b->stop && a->emitted == b->emitted);
        CHECK(a->peak == b->peak && a->continues == b->continues && a->count == b->count);
        CHECK(!memcmp(a->iq, b->iq, 2 * a->count * sizeof(float)));
    }
}

static void resumes_with_its_floor(const float *iq) {
    void *memory = object_memory(quorad_detector_size(&FRAMING, &DETECTION, 1000, 1000));
    quorad_detector *detector =
        quorad_detector_init(memory, &FRAMING, &DETECTION, 1000, 1000, quorad_simd_best());
    findings found = {0};
    const size_t parts[][2] = {{0, 300}, {300, 4500}, {3900, 5600}};
    for (size_t part = 0; part < COUNT(parts); part++) {
        for (size_t at = parts[part][0]; at < parts[part][1]; drain(detector, &found))
            at += quorad_detector_write(detector, iq + 2 * at, parts[part][1] - at);
        quorad_detector_resume(detector);
    }
    CHECK(found.count == 1 && near(found.motions[0].stop, 5 - 3.9, 0.15));
}

int main(void) {
    resumes_with_its_floor(stream(1000));
    const double rates[] = {700, 1000, 4410};
    const size_t chunks[] = {3, 257, 5000};
    for (size_t r = 0; r < COUNT(rates); r++) {
        const float *iq = stream(rates[r]);
        EACH_SIMD(simd) {
            findings whole = listen(iq, rates[r], SIZE_MAX, simd);
            finds_the_bursts(&whole);
            for (size_t c = 0; c < COUNT(chunks); c++) {
                findings parts = listen(iq, rates[r], chunks[c], simd);
                are_the_same(&whole, &parts);
            }
        }
        release_all();
    }
    quorad_detection wide = DETECTION;
    wide.margin = 2 * wide.split;
    CHECK(!quorad_detector_size(&FRAMING, &wide, WORKING_RATE, WORKING_RATE));
    CHECK(!quorad_detector_size(&FRAMING, &DETECTION, 0, WORKING_RATE));
    CHECK(!quorad_detector_size(&FRAMING, &DETECTION, WORKING_RATE, NAN));
}
