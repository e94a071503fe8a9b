#include "check.h"

static const double RIPPLE = 0.088, ALIAS = 1e-3; /* 0.8 dB and -60 dB */

static float *tone(size_t count, double frequency) {
    float *iq = memset(floats(2 * count), 0, 2 * count * sizeof(float));
    add_tone(iq, 0, count, frequency, 1);
    return iq;
}

static bool is_tone(const float *sample, double cycles, double level, double tolerance) {
    return hypot(sample[0] - level * cos(TAU * cycles), sample[1] - level * sin(TAU * cycles)) <=
           tolerance;
}

static quorad_decimator *new_decimator(uint32_t factor, double shift, quorad_simd simd) {
    return quorad_decimator_init(object_memory(quorad_decimator_size(factor)), factor, shift, simd);
}

static quorad_resampler *new_resampler(double ratio, quorad_simd simd) {
    return quorad_resampler_init(object_memory(quorad_resampler_size(ratio)), ratio, simd);
}

/* Frequencies are in tenths of the output rate; those from 4 to 6 are the filter's slope. */
static const int TENTHS[] = {0, 1, -2, 3, -3, 7, -7, 8, 10, -13, 21};

static void decimator_response(uint32_t factor, double shift, quorad_simd simd) {
    for (size_t i = 0; i < COUNT(TENTHS) && abs(TENTHS[i]) <= 5 * (int)factor; i++) {
        CASE("factor %u, %d tenths, simd %d", factor, TENTHS[i], simd);
        double frequency = TENTHS[i] / 10.0;
        bool passes = abs(TENTHS[i]) <= 3;
        float *iq = tone(30 * factor, shift + frequency / factor), *out = floats(2 * 31);
        CHECK(quorad_decimate(new_decimator(factor, shift, simd), iq, 30 * factor, out) == 30);
        for (int n = 8; n < 30; n++)
            CHECK(is_tone(out + 2 * n, frequency * (n - 4), passes, passes ? RIPPLE : ALIAS));
        release_all();
    }
}

static void resampler_response(double ratio, quorad_simd simd) {
    double alias = ratio < 2 ? 1.25 * ALIAS : ALIAS; /* below 2, a tone's image is near too */
    for (size_t i = 0; i < COUNT(TENTHS); i++) {
        CASE("ratio %g, %d tenths, simd %d", ratio, TENTHS[i], simd);
        double frequency = TENTHS[i] / 10.0 / fmax(ratio, 1);
        bool passes = abs(TENTHS[i]) <= 3;
        if (fabs(frequency) > 0.5)
            continue;
        size_t count = (size_t)(40 * fmax(ratio, 1));
        float *out = floats(2 * (size_t)((double)(count + 1) / ratio + 2));
        quorad_resampler *resampler = new_resampler(ratio, simd);
        size_t made = quorad_resample(resampler, tone(count, frequency), count, out);
        CHECK((double)made * ratio > 0.6 * (double)count);
        for (size_t n = 0; n < made; n++) {
            double cycles = frequency * quorad_resampler_position(resampler, (double)n);
            CHECK(is_tone(out + 2 * n, cycles, passes, passes ? RIPPLE : alias));
        }
        release_all();
    }
}

static size_t next_chunk(size_t left, double ratio) {
    size_t chunk = random_bits() % (random_bits() % 4 ? 4 : (size_t)(20 * ratio + 20));
    return chunk < left ? chunk : left;
}

static void decimator_chunks(uint32_t factor, quorad_simd simd) {
    CASE("factor %u, simd %d", factor, simd);
    size_t count = 100 * factor, made = 0;
    float *iq = noise_floats(2 * count), *whole = floats(2 * 101), *parts = floats(2 * 101);
    CHECK(quorad_decimate(new_decimator(factor, 0.123, simd), iq, count, whole) == 100);
    quorad_decimator *decimator = new_decimator(factor, 0.123, simd);
    for (size_t done = 0, chunk; done < count; done += chunk) {
        chunk = next_chunk(count - done, factor);
        size_t more = quorad_decimate(decimator, iq + 2 * done, chunk, parts + 2 * made);
        CHECK(more <= chunk / factor + 1);
        made += more;
    }
    CHECK(made == 100 && !memcmp(whole, parts, 2 * made * sizeof(float)));
    release_all();
}

static void resampler_chunks(double ratio, quorad_simd simd) {
    CASE("ratio %g, simd %d", ratio, simd);
    size_t count = (size_t)(150 * fmax(ratio, 1)), made = 0;
    size_t room = 2 * (size_t)((double)(count + 1) / ratio + 2);
    float *iq = noise_floats(2 * count), *whole = floats(room), *parts = floats(room);
    size_t expected = quorad_resample(new_resampler(ratio, simd), iq, count, whole);
    quorad_resampler *resampler = new_resampler(ratio, simd);
    for (size_t done = 0, chunk; done < count; done += chunk) {
        chunk = next_chunk(count - done, ratio);
        size_t more = quorad_resample(resampler, iq + 2 * done, chunk, parts + 2 * made);
        CHECK((double)more <= (double)(chunk + 1) / ratio + 2);
        made += more;
    }
    CHECK(made == expected && !memcmp(whole, parts, 2 * made * sizeof(float)));
    release_all();
}

int main(void) {
    const uint32_t factors[] = {1, 2, 3, 7, 16, 200};
    const double ratios[] = {1.0 / 64, 0.7, 1, 1.001, 1.5, 2, 2.5, 3.99, 4.01, 5.99, 44.1, 200};
    EACH_SIMD(simd) {
        for (size_t i = 0; i < COUNT(factors); i++) {
            decimator_response(factors[i], i % 2 ? 0 : -0.21, simd);
            decimator_chunks(factors[i], simd);
        }
        for (size_t i = 0; i < COUNT(ratios); i++) {
            resampler_response(ratios[i], simd);
            resampler_chunks(ratios[i], simd);
        }
    }
    CASE("limits");
    CHECK(!quorad_decimator_size(0) && !quorad_decimator_size(QUORAD_MAX_FACTOR + 1));
    CHECK(!new_decimator(2, 0.51, QUORAD_SCALAR) && !new_decimator(2, NAN, QUORAD_SCALAR));
    CHECK(!quorad_resampler_size(1.0 / 65) && !quorad_resampler_size(NAN));
    CHECK(!quorad_resampler_size(QUORAD_MAX_FACTOR + 1));
    release_all();
}
