/* Samples in, frames out. docs/firmware.md gives the fields of each frame. */
#include "radar.h"

#include <math.h>
#include <string.h>

#include "frame.h"
#include "quorad.h"

enum { CHUNK = 16, BEATS_A_SECOND = 4, ENOUGH_HEARD = 128 };
typedef enum { BEAT = 'B', VOTE = 'V', FINISHED = 'F', UNFIT = 'U' } frame_kind;

typedef struct {
    const quorad_board *board;
    quorad_model model;
    quorad_listener *listener; /* NULL if the board cannot vote */
    uint32_t needed, votes;
    uint32_t heard[2]; /* values of I and of Q that were not 0 */
    uint64_t samples;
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
    frame f = begin(r, r->listener ? kind : UNFIT, seconds(r, r->samples));
    if (!r->listener)
        quorad_frame_add(&f, (uint32_t[]){r->needed, (uint32_t)r->board->size},
                         2 * sizeof(uint32_t));
    quorad_frame_end(&f);
}

/* The stamp is left to the agent, which knows the site's time. */
static void send_vote(radar *r, const quorad_motion *motion, const quorad_vote *vote) {
    uint8_t message[QUORAD_MAX_MESSAGE];
    size_t size = (quorad_exported.sends_vectors ? quorad_pack_vector : quorad_pack_vote)(
        &r->model, (quorad_envelope){.tag = quorad_exported.id[0]}, vote, message);
    double span[] = {motion->start, motion->stop};
    r->votes++;
    frame f = begin(r, VOTE, motion->emitted);
    quorad_frame_add(&f, span, sizeof span);
    quorad_frame_add(&f, &motion->peak, sizeof motion->peak);
    quorad_frame_add(&f, &(uint8_t){motion->continues}, 1);
    quorad_frame_add(&f, message, size);
    quorad_frame_end(&f);
}

static void vote_on_motions(radar *r) {
    quorad_motion motion;
    quorad_vote vote;
    while (quorad_listener_next(r->listener, &motion, &vote))
        send_vote(r, &motion, &vote);
}

/* One channel would pass for I/Q whose Doppler has no sign, and give wrong votes. */
static bool has_the_trained_channels(radar *r, const float *iq, size_t count) {
    for (size_t i = 0; i < 2 * count; i++)
        r->heard[i % 2] += r->heard[i % 2] < UINT32_MAX && fabsf(iq[i]) > 0;
    return r->heard[0] < ENOUGH_HEARD || (r->heard[1] > 0) != quorad_exported.one_channel;
}

static void hear(radar *r, float *iq, size_t count) {
    if (!has_the_trained_channels(r, iq, count)) {
        r->listener = NULL;
        return;
    }
    for (size_t n = 0; quorad_exported.swaps_iq && n < count; n++) {
        float i = iq[2 * n];
        iq[2 * n] = iq[2 * n + 1];
        iq[2 * n + 1] = i;
    }
    quorad_detector *detector = quorad_listener_detector(r->listener);
    for (size_t done = 0; done < count; vote_on_motions(r))
        done += quorad_detector_write(detector, iq + 2 * done, count - done);
}

static void set_up(radar *r) {
    const quorad_board *board = r->board;
    if (quorad_model_open(&r->model, quorad_exported.block, quorad_exported.size))
        return;
    r->needed = (uint32_t)quorad_listener_size(&r->model, board->rate);
    if (r->needed <= board->size)
        r->listener =
            quorad_listener_init(board->memory, &r->model, board->rate, quorad_simd_best());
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
        if (r.listener)
            hear(&r, iq, count);
        r.samples += count;
    }
    if (r.listener) {
        quorad_detector_finish(quorad_listener_detector(r.listener));
        vote_on_motions(&r);
    }
    beat(&r, FINISHED);
    return r.needed;
}
