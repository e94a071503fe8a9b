#include <complex.h>

#include "check.h"

/* Of the window, which bounds a magnitude for samples within the unit square. */
static const double TOLERANCE = 2e-6;

static double hann(double n, double length) {
    return (1 - cos(TAU * n / length)) / 2;
}

/* The trend is the least-squares line, weighted by the window. */
static void windowed_frame(const quorad_framing *f, const float *iq, double complex *frame) {
    double complex mean = 0, slope = 0;
    double length = f->window, middle = length / 2, spread = f->detrend ? 0 : 1;
    for (uint32_t n = 0; n < f->window; n++)
        frame[n] = CMPLX(iq[2 * n], iq[2 * n + 1]);
    for (uint32_t n = 0; f->detrend && n < f->window; n++) {
        double weight = hann(n, length);
        mean += frame[n] * weight / middle;
        slope += frame[n] * weight * (n - middle);
        spread += weight * (n - middle) * (n - middle);
    }
    for (uint32_t n = 0; n < f->window; n++)
        frame[n] = (frame[n] - mean - slope / spread * (n - middle)) * hann(n, length);
}

static float *slow_spectrogram(const quorad_framing *f, const float *iq, size_t frames) {
    static double complex frame[QUORAD_MAX_WINDOW];
    float *map = floats(frames * f->bins);
    for (size_t t = 0; t < frames; t++) {
        windowed_frame(f, iq + 2 * t * f->hop, frame);
        for (uint32_t bin = 0; bin < f->bins; bin++) {
            double complex sum = 0,
                           turn = cexp(CMPLX(0, -TAU * (f->first_bin + (double)bin) / f->window));
            for (size_t n = f->window; n--;)
                sum = sum * turn + frame[n];
            map[t * f->bins + bin] = (float)cabs(sum);
        }
    }
    return map;
}

static quorad_stft *new_stft(const quorad_framing *f, quorad_simd simd) {
    quorad_stft *stft = quorad_stft_init(object_memory(quorad_stft_size(f)), f, simd);
    CHECK(stft);
    return stft;
}

static void matches_the_dft(quorad_framing f, size_t frames, size_t outputs) {
    size_t count = (frames - 1) * f.hop + f.window, cells = frames * f.bins;
    size_t tiled_count = quorad_tiled_count(frames, f.bins);
    CHECK(quorad_frames(&f, count) == frames && quorad_frames(&f, count - 1) == frames - 1);
    float *iq = noise_floats(2 * count), *weights = noise_floats(outputs * cells);
    float *expected = slow_spectrogram(&f, iq, frames), *tiled = floats(outputs * tiled_count);
    for (size_t o = 0; o < outputs; o++)
        quorad_tile(weights + o * cells, frames, f.bins, tiled + o * tiled_count);
    EACH_SIMD(simd) {
        CASE("window %u, hop %u, %u bins from %d, %zu frames, %zu outputs, simd %d", f.window,
             f.hop, f.bins, f.first_bin, frames, outputs, simd);
        quorad_stft *stft = new_stft(&f, simd);
        float *map = floats(cells), *out = floats(outputs);
        quorad_spectrogram(stft, iq, frames, map);
        for (size_t i = 0; i < cells; i++)
            CHECK(near(map[i], expected[i], TOLERANCE * f.window));
        quorad_project(stft, iq, frames, tiled, outputs, out);
        for (size_t o = 0; o < outputs; o++) {
            double sum = 0;
            for (size_t i = 0; i < cells; i++)
                sum += (double)expected[i] * weights[o * cells + i];
            CHECK(near(out[o], sum, 1e-4 * sqrt((double)cells * f.window)));
        }
    }
    release_all();
}

static void detrending_removes_a_ramp(quorad_simd simd) {
    quorad_framing f = {.window = 50, .hop = 1, .first_bin = -25, .bins = 50, .detrend = 1};
    float *iq = floats(100), *map = floats(50);
    for (int n = 0; n < 100; n++)
        iq[n] = 3 + (float)n / 50;
    CASE("simd %d", simd);
    quorad_spectrogram(new_stft(&f, simd), iq, 1, map);
    for (size_t bin = 0; bin < f.bins; bin++)
        CHECK(map[bin] < 1e-3f);
}

static void bad_framings_are_refused(void) {
    const quorad_framing bad[] = {{7, 1, 0, 7, 0}, {4097, 1, 0, 8, 0}, {8, 0, 0, 8, 0},
                                  {8, 1, 1, 4, 0}, {8, 1, -5, 8, 0},   {8, 1, 0, 0, 0},
                                  {8, 1, 0, 9, 0}, {8, 1, 0, 8, 2}};
    for (size_t i = 0; i < COUNT(bad); i++) {
        CASE("framing %zu", i);
        CHECK(!quorad_stft_size(bad + i) && !quorad_stft_init(floats(1), bad + i, QUORAD_SCALAR));
    }
    quorad_framing good = {8, 1, 0, 8, 0};
    quorad_simd absent = quorad_simd_available(QUORAD_NEON) ? QUORAD_AVX2 : QUORAD_NEON;
    CHECK(!quorad_stft_init(object_memory(quorad_stft_size(&good)), &good, absent));
}

int main(void) {
#if defined(__aarch64__) || defined(__arm__)
    CHECK(quorad_simd_best() == QUORAD_NEON); /* or the emulated runs would prove nothing of it */
#endif
    const uint32_t large[] = {96, 127, 128, 250, 256, 509, 1000, 1024, 2048, 4093, 4096};
#ifdef __aarch64__
    CHECK(quorad_simd_best() == QUORAD_NEON);
#endif
    for (uint32_t window = QUORAD_MIN_WINDOW; window <= 70; window++) {
        uint32_t hop = 1 + random_bits() % (2 * window), bins = 1 + random_bits() % window;
        matches_the_dft((quorad_framing){window, 1, 0, window, 0}, 1 + random_bits() % 40, 2);
        matches_the_dft((quorad_framing){window, 1, -(int32_t)(window % 3 * window / 4), window, 1},
                        1 + random_bits() % 90, 2);
        matches_the_dft((quorad_framing){window, hop, -(int32_t)bins / 2, bins, window % 2},
                        1 + random_bits() % 40, 1 + window % 9);
    }
    for (size_t frames = 1; frames <= 50; frames++)
        matches_the_dft((quorad_framing){16, 1, 0, 16, 0}, frames, frames + 14);
    for (size_t i = 0; i < COUNT(large); i++)
        matches_the_dft((quorad_framing){large[i], 5, -20, 41, 0}, 17, 3);
    EACH_SIMD(simd) {
        detrending_removes_a_ramp(simd);
    }
    bad_framings_are_refused();
    release_all();
}
