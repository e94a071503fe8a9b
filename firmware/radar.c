/* Samples in, frames out. docs/firmware.md gives the fields of each frame. */
#include "radar.h"

#include <math.h>
#include <string.h>

#include "frame.h"
#include "quorad.h"

enum { CHUNK = 16, BEATS_A_SECOND = 4 };
typedef enum { BEAT = 'B', VOTE = 'V', FINISHED = 'F', UNFIT = 'U' } frame_kind;

typedef struct {
    const quorad_board *board;
    quorad_model model;
    quorad_detector *detector; /* NULL if the board cannot vote */
    quorad_voter *voter;
    uint32_t needed, votes;
    uint64_t samples, origin; /* `origin` is the first sample after the last gap */
} radar;

static double seconds(const radar *r, uint64_t samples) {
    return (double)samples / r->board->rate;
}

/* Each frame says who sends it, so that an agent can join at any moment. */
static frame begin(const radar *r, frame_kind kind, double clock) {
    uint32_t name = quorad_crc32(0, quorad_exported.radar, strlen(quorad_exported.radar));
    frame f = quorad_frame_begin();
    quorad_frame_add(&f, (uint8_t[]){(uint8_t)kind, r->board->recorded}, 2);
    quorad_frame_add(&f, quorad_exported.id, sizeof quorad_exported.id);
    quorad_frame_add(&f, (uint32_t[]){name, r->votes}, 2 * sizeof(uint32_t));
    quorad_frame_add(&f, &clock, sizeof clock);
    return f;
}

static void beat(const radar *r, frame_kind kind) {
    frame f = begin(r, r->detector ? kind : UNFIT, seconds(r, r->samples));
    if (!r->detector)
        quorad_frame_add(&f, (uint32_t[]){r->needed, (uint32_t)r->board->size},
                         2 * sizeof(uint32_t));
    quorad_frame_end(&f);
}

/* The stamp is left to the agent, which knows the site's time. */
static void send_vote(radar *r, const quorad_motion *motion, const quorad_vote *vote) {
    uint8_t message[QUORAD_MAX_MESSAGE];
    size_t size = (quorad_exported.sends_vectors ? quorad_pack_vector : quorad_pack_vote)(
        &r->model, (quorad_envelope){.tag = quorad_exported.id[0]}, vote, message);
    double origin = seconds(r, r->origin);
    double span[] = {origin + motion->start, origin + motion->stop};
    r->votes++;
    frame f = begin(r, VOTE, origin + motion->emitted);
    quorad_frame_add(&f, span, sizeof span);
    quorad_frame_add(&f, &motion->peak, sizeof motion->peak);
    quorad_frame_add(&f, &(uint8_t){motion->continues}, 1);
    quorad_frame_add(&f, message, size);
    quorad_frame_end(&f);
}

static void vote_on_motions(radar *r) {
    quorad_motion motion;
    quorad_vote vote;
    while (quorad_detector_next(r->detector, &motion))
        if (quorad_vote_on_samples(r->voter, motion.iq, motion.count, &vote))
            send_vote(r, &motion, &vote);
}

static bool usable(const float *sample) {
    return fabsf(sample[0]) <= quorad_max_value && fabsf(sample[1]) <= quorad_max_value;
}

static void hear(radar *r, const float *iq, size_t count) {
    for (size_t done = 0; done < count;) {
        size_t good = 0;
        while (done + good < count && usable(iq + 2 * (done + good)))
            good++;
        if (good) {
            done += quorad_detector_write(r->detector, iq + 2 * done, good);
            vote_on_motions(r);
            continue;
        }
        if (r->origin != r->samples + done) /* once a gap: it designs the filters again */
            quorad_detector_resume(r->detector);
        r->origin = r->samples + ++done;
    }
}

static void set_up(radar *r) {
    const quorad_board *board = r->board;
    if (quorad_model_open(&r->model, quorad_exported.block, quorad_exported.size))
        return;
    const quorad_header *h = r->model.header;
    double working_rate = (double)h->rate;
    size_t first = quorad_detector_size(&h->framing, &h->detection, working_rate, board->rate);
    if (!first)
        return;
    size_t frames =
        quorad_frames(&h->framing, quorad_longest_motion(&h->framing, &h->detection, working_rate));
    r->needed = (uint32_t)(first + quorad_voter_size(&r->model, frames));
    if (r->needed > board->size)
        return;
    r->voter =
        quorad_voter_init((char *)board->memory + first, &r->model, frames, quorad_simd_best());
    if (r->voter)
        r->detector = quorad_detector_init(board->memory, &h->framing, &h->detection, working_rate,
                                           board->rate, quorad_simd_best());
}

size_t quorad_run(const quorad_board *board) {
    radar r = {.board = board};
    set_up(&r);
    float iq[2 * CHUNK];
    uint64_t next_beat = 0, between_beats = (uint64_t)(board->rate / BEATS_A_SECOND);
    for (size_t count; (count = quorad_port_read(iq, CHUNK));) {
        if (r.samples >= next_beat) {
            beat(&r, BEAT);
            next_beat = r.samples + between_beats;
        }
        if (r.detector)
            hear(&r, iq, count);
        r.samples += count;
    }
    if (r.detector) {
        quorad_detector_finish(r.detector);
        vote_on_motions(&r);
    }
    beat(&r, FINISHED);
    return r.needed;
}
