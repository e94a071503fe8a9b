#include "check.h"

static float *first_modes(const float *signals, size_t count, size_t length) {
    float *modes = floats(count * length), *scratch = floats(quorad_emd_scratch(length));
    CHECK(quorad_emd_first_modes(signals, count, length, 8, scratch, modes));
    return modes;
}

static void separates_two_tones(void) {
    enum { LENGTH = 400 };
    float *signal = floats(LENGTH);
    for (int n = 0; n < LENGTH; n++)
        signal[n] = (float)(cos(TAU * n / 10) + 2 * sin(TAU * n / 130));
    float *mode = first_modes(signal, 1, LENGTH);
    for (int n = 40; n < LENGTH - 40; n++)
        CHECK(near(mode[n], cos(TAU * n / 10), 0.03));
}

static void a_ramp_has_no_mode(void) {
    float ramp[] = {0, 1, 1, 2, 3, 5, 8, 8}, *mode = first_modes(ramp, 1, COUNT(ramp));
    for (size_t n = 0; n < COUNT(ramp); n++)
        CHECK(mode[n] == 0);
}

/* A zigzag has the most extrema that a length allows. */
static void stays_in_its_memory(void) {
    for (size_t length = 1; length < 70; length++) {
        CASE("length %zu", length);
        float *signals = noise_floats(2 * length);
        for (size_t n = 0; n < length; n++)
            signals[n] = (float)(n % 2);
        float *modes = first_modes(signals, 2, length);
        for (size_t n = 0; n < 2 * length; n++)
            CHECK(isfinite(modes[n]));
        CHECK(length < 6 || near(modes[0], -0.5, 1e-6));
        release_all();
    }
}

int main(void) {
    separates_two_tones();
    a_ramp_has_no_mode();
    stays_in_its_memory();
    CHECK(!quorad_emd_first_modes(NULL, 1, QUORAD_MAX_EMD_LENGTH + 1, 8, NULL, NULL));
    return 0;
}
