#include "fft_plan.h"

#include <math.h>
#include <string.h>

#include "numbers.h"
#include "simd/routines.h"

/* Splits the plan's size into at least two passes; false if it has a prime factor above 7. */
static bool factorise(fft_plan *plan) {
    static const uint32_t radices[] = {8, 4, 2, 7, 5, 3};
    uint32_t rest = plan->size;
    plan->pass_count = 0;
    for (size_t i = 0; i < sizeof radices / sizeof *radices; i++) {
        uint32_t radix = radices[i];
        while (rest % radix == 0 && radix != plan->size) {
            if (radix == 8 && rest % 16 == 0 && rest % 32 != 0)
                break; /* 4 x 4 is cheaper than 8 x 2 */
            rest /= radix;
            plan->passes[plan->pass_count++] = (fft_pass){radix, rest, NULL};
        }
    }
    return rest == 1;
}

uint32_t quorad_fft_size(uint32_t least) {
    fft_plan plan = {.size = (least + 7) / 8 * 8};
    while (!factorise(&plan))
        plan.size += 8;
    return plan.size;
}

void quorad_fft_lay_out(fft_plan *plan, const quorad_framing *framing, arena *memory) {
    uint32_t window = framing->window;
    *plan = (fft_plan){.framing = *framing, .size = window};
    if (!factorise(plan)) {
        plan->size = quorad_fft_size(2 * window);
        factorise(plan);
        plan->frequency = arena_take(memory, plan->size * sizeof(uint16_t));
        plan->chirp = arena_floats(memory, 2 * window);
        plan->response = arena_floats(memory, 2 * plan->size);
        plan->second_work = arena_floats(memory, 2 * plan->size * WIDEST_LANES);
    }
    for (uint32_t i = 0; i < plan->pass_count; i++) {
        fft_pass *pass = &plan->passes[i];
        uint32_t blocks = plan->size / (pass->span * pass->radix);
        pass->twiddles = arena_floats(memory, 2 * blocks * (pass->radix - 1));
    }
    plan->taper = arena_floats(memory, window);
    plan->first_taper = arena_floats(memory, window);
    plan->rows = arena_take(memory, plan->size * sizeof(uint16_t));
    plan->work = arena_floats(memory, 2 * plan->size * WIDEST_LANES);
    if (framing->hop == 1)
        plan->split = arena_floats(memory, 2 * fft_split_length(window));
    plan->tile = arena_floats(memory, (window + 1) * TILE);
    if (framing->hop == 1 && plan->size == window) {
        plan->turns = arena_floats(memory, 2 * window);
        plan->slopes = framing->detrend ? arena_floats(memory, window) : NULL;
        plan->halves = arena_floats(memory, 2 * (window + 2) * TILE);
        plan->changes = arena_floats(memory, 2 * SLIDES * TILE);
    }
}

static void set_phasor(float *out, double gain, uint32_t steps, uint32_t steps_in_turn) {
    double angle = -2 * PI * (steps % steps_in_turn) / steps_in_turn;
    out[0] = (float)(gain * cos(angle));
    out[1] = (float)(gain * sin(angle));
}

static uint32_t frequency_at(const fft_plan *plan, uint32_t position) {
    uint32_t frequency = 0, weight = 1;
    for (uint32_t i = 0; i < plan->pass_count; i++) {
        const fft_pass *pass = &plan->passes[i];
        frequency += weight * (position / pass->span % pass->radix);
        weight *= pass->radix;
    }
    return frequency;
}

static void fill_bluestein(fft_plan *plan) {
    uint32_t window = plan->framing.window, size = plan->size;
    memset(plan->response, 0, 2 * size * sizeof(float));
    for (uint32_t n = 0; n < window; n++) {
        uint32_t steps = n * n % (2 * window);
        set_phasor(plan->chirp + 2 * n, plan->taper[n], steps, 2 * window);
        set_phasor(plan->response + 2 * n, 1.0 / size, 2 * window - steps, 2 * window);
        set_phasor(plan->response + 2 * ((size - n) % size), 1.0 / size, 2 * window - steps,
                   2 * window);
    }
    quorad_routines_scalar.transform(plan, plan->response);
    for (uint32_t position = 0; position < size; position++)
        plan->frequency[position] = (uint16_t)frequency_at(plan, position);
}

/* The imaginary part of a ramp's spectrum; the taper removes the real part. */
static double ramp_at(uint32_t frequency, uint32_t window) {
    return frequency % window ? window / 2.0 / tan(PI * frequency / window) : 0;
}

/* Scaled as simd/sliding.h needs it. */
static void fill_slopes(fft_plan *plan, uint32_t shift) {
    uint32_t window = plan->framing.window;
    double inertia = 0;
    for (uint32_t n = 0; n < window; n++)
        inertia += (double)plan->taper[n] * (n - window / 2.0) * (n - window / 2.0);
    for (uint32_t row = 0; row < window; row++) {
        uint32_t k = 2 * window + row - shift;
        double tapered =
            ramp_at(k, window) / 2 - (ramp_at(k - 1, window) + ramp_at(k + 1, window)) / 4;
        plan->slopes[row] = (float)(tapered * sqrt(2 / (window * inertia)));
    }
}

void quorad_fft_fill(fft_plan *plan) {
    uint32_t window = plan->framing.window;
    for (uint32_t n = 0; n < window; n++)
        plan->taper[n] = (float)(0.5 - 0.5 * cos(2 * PI * n / window));
    for (uint32_t i = 0; i < plan->pass_count; i++) {
        const fft_pass *pass = &plan->passes[i];
        float *twiddle = pass->twiddles;
        for (uint32_t start = 0; start < plan->size; start += pass->span * pass->radix)
            for (uint32_t q = 1; q < pass->radix; q++, twiddle += 2)
                set_phasor(twiddle, 1, frequency_at(plan, start) * q, plan->size / pass->span);
    }
    uint32_t shift = (uint32_t)-plan->framing.first_bin;
    for (uint32_t position = 0; position < plan->size; position++) {
        uint32_t frequency = frequency_at(plan, position);
        plan->rows[position] =
            (uint16_t)(frequency < window ? (frequency + shift) % window : window);
    }
    for (uint32_t row = 0; plan->turns && row < window; row++)
        set_phasor(plan->turns + 2 * row, 1, window + shift - row, window);
    if (plan->slopes)
        fill_slopes(plan, shift);
    const fft_pass *first = plan->passes;
    if (plan->size != window)
        fill_bluestein(plan);
    else
        for (uint32_t n = 0; n < window; n++)
            plan->first_taper[n % first->span * first->radix + n / first->span] = plan->taper[n];
}
