/* An untidy stream: the sanitizers judge the spans that the listener tries. */
#include "blocks.h"

enum { SECONDS = 40, MOST = 256 };
static const double GAP = 20.4;

typedef struct {
    size_t count;
    quorad_motion motions[MOST];
} findings;

/* Bursts that follow each other closely, clicks, a step of gain, a carrier off 0 Hz and a gap. */
static float *stream(double rate) {
    size_t count = (size_t)(SECONDS * rate);
    float *iq = noise_floats(2 * count);
    add_tone(iq, 0, count, 7 / rate, 3000);
    for (double start = 5; start < SECONDS - 1; start += 1.25)
        add_tone(iq, (size_t)(start * rate), (size_t)((start + 1) * rate),
                 (60 + fmod(37 * start, 140)) / rate, 6);
    for (size_t n = 0; n < count; n += (size_t)rate)
        iq[2 * n + 201] += 1000;
    for (size_t i = count * 3 / 2; i < 2 * count; i++)
        iq[i] *= 5;
    iq[2 * (size_t)(GAP * rate)] = NAN;
    return iq;
}

static void drain(quorad_listener *listener, findings *found) {
    quorad_vote vote;
    while (quorad_listener_next(listener, found->motions + found->count, &vote))
        CHECK(++found->count < MOST);
}

static findings listen(const quorad_model *model, const float *iq, double rate, size_t chunk) {
    CASE("rate %g, chunks of %zu", rate, chunk);
    void *memory = object_memory(quorad_listener_size(model, rate));
    quorad_listener *listener = quorad_listener_init(memory, model, rate, quorad_simd_best());
    quorad_detector *detector = quorad_listener_detector(listener);
    findings found = {0};
    for (size_t at = 0, count = (size_t)(SECONDS * rate); at < count; drain(listener, &found))
        at += quorad_detector_write(detector, iq + 2 * at, chunk < count - at ? chunk : count - at);
    quorad_detector_finish(detector);
    drain(listener, &found);
    return found;
}

/* A motion in a stream of frames gets the vote of its map. */
static void listens_to_frames(void) {
    enum { RATE = 25, FRAMES = 20 * RATE, PLANES = 2, BINS = 12, WIDTH = PLANES * BINS };
    quorad_header header = header_for(QUORAD_VIEWS, 1);
    header.rate = 0;
    header.framing = (quorad_framing){.bins = BINS};
    header.recipe.planes = PLANES;
    header.recipe.bands = BINS;
    header.detection.breadth = 0;
    block b = build_block(header);
    b.model.refinements.search = QUORAD_BY_QUIET;
    float *frames = noise_floats(FRAMES * WIDTH), *map = floats(FRAMES * WIDTH);
    for (size_t i = 0; i < FRAMES * WIDTH; i++)
        frames[i] =
            1 + fabsf(frames[i]) + (i / WIDTH / RATE % 6 == 5 && i % WIDTH / 4 == 4 ? 90 : 0);
    void *memory = object_memory(quorad_listener_size(&b.model, RATE));
    quorad_listener *listener = quorad_listener_init(memory, &b.model, RATE, quorad_simd_best());
    memory = object_memory(quorad_voter_size(&b.model, FRAMES));
    quorad_voter *voter = quorad_voter_init(memory, &b.model, FRAMES, quorad_simd_best());
    size_t found = 0;
    for (size_t at = 0; at < FRAMES;) {
        at += quorad_detector_write(quorad_listener_detector(listener), frames + at * WIDTH,
                                    FRAMES - at);
        quorad_motion motion;
        for (quorad_vote vote, alone; quorad_listener_next(listener, &motion, &vote); found++) {
            CHECK(near(motion.start, 5 + 6 * (double)found, 0.15));
            for (size_t i = 0; i < motion.count * WIDTH; i++)
                map[(i / BINS % PLANES * motion.count + i / WIDTH) * BINS + i % BINS] =
                    motion.iq[i];
            CHECK(quorad_vote_on_map(voter, map, motion.count, &alone));
            CHECK(vote.novelty == alone.novelty && vote.index == alone.index);
        }
    }
    CHECK(found == 3);
    release_all();
}

/* Windows come at even steps while they hold activity, and never across a gap. */
static void slides(size_t chunk) {
    enum { RATE = 10, FRAMES = 60 * RATE, BINS = 12, LOST = 45 * RATE };
    CASE("sliding, in chunks of %zu", chunk);
    quorad_header header = header_for(QUORAD_VIEWS, 1);
    header.rate = 0;
    header.framing = (quorad_framing){.bins = BINS};
    header.recipe.bands = BINS;
    header.detection = (quorad_detection){.threshold = 10, .memory = 60, .longest = 3};
    block b = build_block(header);
    b.model.refinements.search = QUORAD_SLIDING;
    float *frames = noise_floats(FRAMES * BINS);
    for (size_t i = 0; i < FRAMES * BINS; i++) {
        size_t second = i / BINS / RATE;
        bool moving = (second / 5 == 2 || second >= 40) && i % BINS == i / BINS % BINS;
        frames[i] = 1 + fabsf(frames[i]) + (moving ? 90 : 0);
    }
    frames[LOST * BINS] = NAN;
    void *memory = object_memory(quorad_listener_size(&b.model, RATE));
    quorad_listener *listener = quorad_listener_init(memory, &b.model, RATE, quorad_simd_best());
    quorad_detector *detector = quorad_listener_detector(listener);
    findings found = {0};
    for (size_t at = 0; at < FRAMES; drain(listener, &found))
        at += quorad_detector_write(detector, frames + at * BINS,
                                    chunk < FRAMES - at ? chunk : FRAMES - at);
    quorad_detector_finish(detector);
    drain(listener, &found);
    size_t runs = 0;
    double last = 0;
    for (const quorad_motion *m = found.motions; m < found.motions + found.count; m++) {
        double middle = (m->start + m->stop) / 2;
        CHECK(m->continues == near(middle - last, 0.5, 1e-6));
        CHECK(near(middle, 12.5, 4.01) || middle > 38.5);
        CHECK(m->stop <= LOST / RATE + 0.1 || m->start > LOST / RATE);
        runs += !m->continues;
        last = middle;
    }
    CHECK(runs == 3 && last > 59);
    release_all();
}

int main(void) {
    slides(1);
    slides(SIZE_MAX);
    listens_to_frames();
    const double rates[] = {700, 1000, 4410};
    for (size_t r = 0; r < COUNT(rates); r++) {
        quorad_header header = header_for(QUORAD_VIEWS, 1);
        header.voting.centres = header.voting.classes;
        header.detection.piece = 1.2f;
        header.detection.shortest = 0.5f;
        block b = build_block(header);
        b.model.refinements.spot_limit = header.voting.novelty_limit;
        const float *iq = stream(rates[r]);
        findings whole = listen(&b.model, iq, rates[r], SIZE_MAX);
        findings parts = listen(&b.model, iq, rates[r], 37);
        CHECK(whole.count >= 20 && whole.count == parts.count);
        size_t bursts = 0;
        for (size_t i = 0; i < whole.count; i++) {
            const quorad_motion *one = whole.motions + i, *other = parts.motions + i;
            CHECK(one->start == other->start && one->stop == other->stop);
            CHECK(one->stop < GAP || one->start > GAP);
            CHECK(i == 0 || one->start + one->stop > one[-1].start + one[-1].stop);
            bursts +=
                near(remainder(one->start, 1.25), 0, 0.1) && near(one->stop - one->start, 1, 0.15);
        }
        CHECK(bursts >= 15);
        release_all();
    }
    CHECK(quorad_motion_stamp(655.38, true) == 3 && quorad_motion_stamp(-0.02, false) == 65534);
}
