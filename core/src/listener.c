/* Votes on what the detector finds. Where no quiet sets a motion apart, as in a quick series or
 * beside a robot, the voter itself picks it out: it tries the spans between dips of the activity,
 * and keeps the one that it knows best. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "detector.h"
#include "numbers.h"
#include "valleys.h"

static const float BRIEF = 0.4f, FULL = 0.8f; /* of the longest trained motions */
static const float NOISE = 3; /* the power ratio up to which noise alone makes dips */

struct quorad_listener {
    quorad_detector *detector;
    quorad_voter *voter;
    float *map; /* a motion's ready-made frames, plane by plane; NULL for samples */
    size_t planes;
    quorad_refinements refinements;
    float novelty_limit;
    valleys valleys;
    uint64_t input;  /* the detector's first frame, by which a gap shows */
    uint64_t judged; /* frames that the valleys have followed */
    uint64_t tried;  /* valleys at which a motion's end has been looked for */
    uint64_t spent;  /* the valley that ends what has been named */
    bool searching;  /* the detector's present stretch is not one known motion */
    bool spotted;    /* a motion has been found in it */
    bool doubted;    /* its last piece was not known */
    struct {
        uint64_t middle; /* of the next one */
        bool running;    /* the last one got a vote */
    } window;            /* while sliding */
};

/* What the detector is given. A ready-made frame holds all planes, and sets the rate. */
typedef struct {
    quorad_framing framing;
    double working_rate;
    size_t detector_size, most_frames;
} input;

static input input_for(const quorad_header *h, double rate) {
    input in = {h->framing, h->framing.window ? (double)h->rate : rate, 0, 0};
    in.framing.bins *= h->recipe.planes;
    if (h->framing.window || h->detection.longest > 0)
        in.detector_size = quorad_detector_size(&in.framing, &h->detection, in.working_rate, rate);
    size_t longest = quorad_longest_motion(&in.framing, &h->detection, in.working_rate);
    in.most_frames =
        h->framing.window ? quorad_map_frames(&h->framing, &h->recipe, longest) : longest;
    return in;
}

static quorad_listener *lay_out(quorad_listener *l, const quorad_model *model, const input *in,
                                arena *memory) {
    quorad_listener *home = arena_take(memory, sizeof *l);
    l->detector = arena_take(memory, in->detector_size);
    l->voter = arena_take(memory, quorad_voter_size(model, in->most_frames));
    if (!in->framing.window)
        l->map = arena_floats(memory, (uint64_t)in->most_frames * in->framing.bins);
    return home;
}

size_t quorad_listener_size(const quorad_model *model, double input_rate) {
    input in = input_for(model->header, input_rate);
    if (!in.detector_size || !quorad_voter_size(model, in.most_frames))
        return 0;
    arena counted = arena_at(NULL);
    lay_out(&(quorad_listener){0}, model, &in, &counted);
    return arena_size(&counted);
}

quorad_listener *quorad_listener_init(void *memory, const quorad_model *model, double input_rate,
                                      quorad_simd simd) {
    if (!quorad_listener_size(model, input_rate) || !quorad_simd_available(simd))
        return NULL;
    const quorad_header *h = model->header;
    input in = input_for(h, input_rate);
    quorad_listener l = {.planes = h->recipe.planes,
                         .refinements = model->refinements,
                         .novelty_limit = h->voting.novelty_limit,
                         .input = UINT64_MAX};
    arena space = arena_at(memory);
    quorad_listener *home = lay_out(&l, model, &in, &space);
    l.detector = quorad_detector_init(l.detector, &in.framing, &h->detection, in.working_rate,
                                      input_rate, simd);
    quorad_detector_clean(l.detector, model->refinements.cleaning);
    l.voter = quorad_voter_init(l.voter, model, in.most_frames, simd);
    *home = l;
    return home;
}

quorad_detector *quorad_listener_detector(quorad_listener *l) {
    return l->detector;
}

static bool vote_on(quorad_listener *l, const quorad_motion *motion, quorad_vote *vote) {
    if (!l->map)
        return quorad_vote_on_samples(l->voter, motion->iq, motion->count, vote);
    size_t bins = l->detector->width / l->planes;
    for (size_t frame = 0; frame < motion->count; frame++)
        for (size_t plane = 0; plane < l->planes; plane++)
            memcpy(l->map + (plane * motion->count + frame) * bins,
                   motion->iq + (frame * l->planes + plane) * bins, bins * sizeof *l->map);
    return quorad_vote_on_map(l->voter, l->map, motion->count, vote);
}

/* Feeds the detector's latest score to the valleys, and starts afresh after a gap. */
static void follow(quorad_listener *l) {
    const quorad_detector *d = l->detector;
    if (l->input != d->first) {
        l->input = l->judged = d->first;
        quorad_valleys_begin(&l->valleys, d->first);
        l->tried = 1;
        l->spent = 0;
        l->searching = l->spotted = l->doubted = false;
    }
    if (l->judged < d->judged)
        quorad_valleys_follow(&l->valleys, l->judged++, !(d->scores.moving > d->threshold),
                              larger(sqrtf(d->scores.moving * d->scores.broad), NOISE));
    if (d->finished && !d->motion.open && !l->valleys.inside)
        quorad_valleys_follow(&l->valleys, l->judged, true, NOISE);
}

/* The span between two valleys. Its margins stay inside them, to keep out the neighbours. */
static cut between(const quorad_detector *d, const valley *before, const valley *after) {
    uint64_t lag = d->activity.smoothed / 2;
    uint64_t lead = before->to - before->from + lag, trail = after->to - after->from;
    lead = lead < d->margin ? lead : d->margin;
    trail = trail < d->margin + lag ? trail : d->margin + lag;
    return (cut){before->to > lead ? before->to - lead : 0, before->to, after->from,
                 after->from + (trail > lag ? trail - lag : 0)};
}

/* The novelty threshold for a span. It is stricter for a brief one, as half of one motion can
 * look like another, and for any part of a stretch that could have been one motion. */
static float novelty_limit_for(const quorad_listener *l, cut frames) {
    float length = (float)(frames.stop - frames.start) / (float)l->detector->piece;
    float trust = smaller(larger((length - BRIEF) / (FULL - BRIEF), 0), 1);
    trust =
        l->detector->motion.reported > l->detector->motion.start + l->detector->longest ? trust : 0;
    return (1 - trust) * l->refinements.spot_limit + trust * l->novelty_limit;
}

/* Whether a span has a motion's length, is still buffered, and was not cut by a gap. */
static bool worth_trying(const quorad_detector *d, cut frames) {
    bool after_gap = d->motion.start < d->blind_until && frames.start < d->first + d->longest;
    return !after_gap && frames.start >= d->motion.start &&
           within((double)(frames.stop - frames.start), (double)d->shortest, (double)d->longest) &&
           d->judged - frames.start <= d->longest + d->patience;
}

/* Whether the stretch holds a pause. Waving and the like have only narrow valleys. */
static bool has_paused(const quorad_listener *l) {
    for (uint64_t n = l->valleys.count;
         n-- > l->spent + 1 && n + KEPT_VALLEYS >= l->valleys.count;) {
        const valley *dip = valley_at(&l->valleys, n);
        if (dip->to - dip->from >= (dip->quiet ? 1 : l->detector->split * 3 / 4))
            return true;
    }
    return false;
}

static void consume_up_to(quorad_listener *l, uint64_t end) {
    l->spent = end;
    l->tried = end + 1;
    l->spotted = true;
}

/* Tries the spans that end in the valleys from `tried` to before `until`. Gives the earliest that
 * is known well enough, or a better one that overlaps it. */
static bool spot(quorad_listener *l, uint64_t until, quorad_motion *motion, quorad_vote *vote) {
    const valleys *v = &l->valleys;
    uint64_t oldest = l->spent + KEPT_VALLEYS < v->count ? v->count - KEPT_VALLEYS : l->spent;
    uint64_t first_end = until, best_end = 0;
    float least = FLT_MAX;
    for (uint64_t end = l->tried > oldest ? l->tried : oldest; end < until; end++) {
        for (uint64_t start = oldest; start < end && start < first_end; start++) {
            cut frames = between(l->detector, valley_at(v, start), valley_at(v, end));
            if (!worth_trying(l->detector, frames))
                continue;
            quorad_motion span =
                quorad_detector_motion(l->detector, frames, l->detector->motion.peak);
            quorad_vote trial;
            if (!vote_on(l, &span, &trial) ||
                !(trial.novelty < smaller(least, novelty_limit_for(l, frames))) || !trial.known)
                continue;
            first_end = best_end ? first_end : end;
            best_end = end;
            least = trial.novelty;
            *motion = span;
            *vote = trial;
        }
    }
    l->tried = until;
    if (best_end)
        consume_up_to(l, best_end);
    return best_end;
}

/* The number of valleys that are ready to be tried. Each waits out the detector's hangover, so
 * that radars which spot and radars which see quiet vote together. */
static uint64_t valleys_due(const quorad_listener *l) {
    const valleys *v = &l->valleys;
    uint64_t due = v->count;
    while (due > l->tried && due + KEPT_VALLEYS > v->count &&
           l->detector->judged < valley_at(v, due - 1)->from + l->detector->split)
        due--;
    return due;
}

/* The detector's own find: a stretch that has ended, or a piece of a long one. What is not known
 * as a whole is searched for motions, and is reported only if it holds none. */
static bool vote_on_stretch(quorad_listener *l, quorad_motion *motion, quorad_vote *vote) {
    bool is_piece = l->detector->motion.open;
    if ((l->searching && (is_piece || l->spotted)) || !vote_on(l, motion, vote))
        return false;
    if (l->searching) {
        motion->continues = false;
        return spot(l, l->valleys.count, motion, vote) || !vote->known;
    }
    if (l->refinements.search == QUORAD_BY_QUIET)
        return true;
    if (motion->continues) {
        /* One piece of a long motion can look like anything. */
        l->searching = l->doubted && !vote->known;
        l->doubted = !vote->known;
        return true;
    }
    l->searching = !vote->known || (is_piece && has_paused(l));
    if (!l->searching)
        return true;
    if (spot(l, is_piece ? valleys_due(l) : l->valleys.count, motion, vote))
        return true;
    if (vote->known) /* for want of a better cut */
        consume_up_to(l, l->valleys.count - 1);
    return vote->known || !is_piece;
}

static bool search(quorad_listener *l, quorad_motion *motion, quorad_vote *vote) {
    bool open = l->detector->motion.open;
    if (l->searching && spot(l, open ? valleys_due(l) : l->valleys.count, motion, vote))
        return true;
    if (!open) {
        l->searching = l->spotted = l->doubted = false;
        l->spent = l->tried = l->valleys.count - 1;
    }
    return false;
}

/* Votes on the next window if it holds activity. One that a gap cuts gets no vote; one that the
 * input's own start or end cuts is taken as it is. */
static bool vote_on_window(quorad_listener *l, quorad_motion *motion, quorad_vote *vote) {
    const quorad_detector *d = l->detector;
    uint64_t middle = l->window.middle, half = d->piece / 2;
    bool whole = middle >= d->first + half, running = l->window.running;
    uint64_t first = whole ? middle - half : d->first;
    l->window.middle += (d->piece + QUORAD_SLIDES - 1) / QUORAD_SLIDES;
    l->window.running = false;
    if (d->motion.stop <= first || (!whole && d->blind_until))
        return false;
    uint64_t reach = fewer((size_t)(middle - first), (size_t)(d->judged - middle));
    cut frames = {first, middle - reach, middle + reach, middle + half};
    *motion = quorad_detector_motion(d, frames, d->motion.peak);
    motion->continues = running;
    return l->window.running = vote_on(l, motion, vote);
}

static bool slide(quorad_listener *l, quorad_motion *motion, quorad_vote *vote) {
    quorad_detector *d = l->detector;
    if (l->input != d->first) {
        l->input = l->window.middle = d->first;
        l->window.running = false;
    }
    for (bool waiting = false;;) {
        bool ended = waiting && d->finished && !d->broken;
        if (ended ? l->window.middle < d->judged : l->window.middle + d->piece / 2 <= d->judged) {
            if (vote_on_window(l, motion, vote))
                return true;
        } else if (waiting) {
            return false;
        } else {
            waiting = quorad_detector_step(d, motion) == WAITING;
        }
    }
}

bool quorad_listener_next(quorad_listener *l, quorad_motion *motion, quorad_vote *vote) {
    if (l->refinements.search == QUORAD_SLIDING)
        return slide(l, motion, vote);
    follow(l);
    while (!search(l, motion, vote)) {
        detector_step step = quorad_detector_step(l->detector, motion);
        follow(l);
        if (step == FOUND && vote_on_stretch(l, motion, vote))
            return true;
        if (step == WAITING)
            return search(l, motion, vote);
    }
    return true;
}
