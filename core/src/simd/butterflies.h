/* Small DFTs in registers, on one complex number in each lane. */
#ifndef QUORAD_BUTTERFLIES_H
#define QUORAD_BUTTERFLIES_H

#include "vector.h"

typedef struct {
    vec re, im;
} cvec;

INLINE cvec load_complex(const float *work, size_t index) {
    return (cvec){load(work + 2 * LANES * index), load(work + 2 * LANES * index + LANES)};
}

INLINE void store_complex(float *work, size_t index, cvec x) {
    store(work + 2 * LANES * index, x.re);
    store(work + 2 * LANES * index + LANES, x.im);
}

INLINE cvec plus(cvec a, cvec b) {
    return (cvec){a.re + b.re, a.im + b.im};
}

INLINE cvec minus(cvec a, cvec b) {
    return (cvec){a.re - b.re, a.im - b.im};
}

INLINE cvec scaled(cvec a, float gain) {
    return (cvec){a.re * gain, a.im * gain};
}

INLINE cvec times_minus_j(cvec a) {
    return (cvec){a.im, -a.re};
}

INLINE cvec rotated(cvec a, const float *phasor) {
    return (cvec){a.re * phasor[0] - a.im * phasor[1], a.re * phasor[1] + a.im * phasor[0]};
}

INLINE void dft2(cvec *x) {
    cvec difference = minus(x[0], x[1]);
    x[0] = plus(x[0], x[1]);
    x[1] = difference;
}

INLINE void dft4(cvec *x) {
    cvec a = plus(x[0], x[2]), b = minus(x[0], x[2]);
    cvec c = plus(x[1], x[3]), d = times_minus_j(minus(x[1], x[3]));
    x[0] = plus(a, c);
    x[1] = plus(b, d);
    x[2] = minus(a, c);
    x[3] = minus(b, d);
}

INLINE void dft8(cvec *x) {
    const float half_root = 0.70710678f;
    cvec even[4] = {x[0], x[2], x[4], x[6]}, odd[4] = {x[1], x[3], x[5], x[7]};
    dft4(even);
    dft4(odd);
    odd[1] = scaled(plus(odd[1], times_minus_j(odd[1])), half_root);
    odd[2] = times_minus_j(odd[2]);
    odd[3] = scaled(minus(times_minus_j(odd[3]), odd[3]), half_root);
    UNROLLED
    for (int k = 0; k < 4; k++) {
        x[k] = plus(even[k], odd[k]);
        x[k + 4] = minus(even[k], odd[k]);
    }
}

/* Radix 3, 5 or 7. Inputs n and radix - n share a cosine and a sine, which halves the work. */
INLINE void dft_odd(cvec *x, int radix) {
    static const float cosines[3][4] = {
        {1, -0.5f}, {1, 0.30901699f, -0.80901699f}, {1, 0.62348980f, -0.22252093f, -0.90096887f}};
    static const float sines[3][4] = {{0, 0.86602540f},
                                      {0, 0.95105652f, 0.58778525f},
                                      {0, 0.78183148f, 0.97492791f, 0.43388374f}};
    const int half = radix / 2;
    const float *cosine = cosines[half - 1], *sine = sines[half - 1];
    cvec first = x[0], sums[4], differences[4];
    UNROLLED
    for (int n = 1; n <= half; n++) {
        sums[n] = plus(x[n], x[radix - n]);
        differences[n] = times_minus_j(minus(x[n], x[radix - n]));
        x[0] = plus(x[0], sums[n]);
    }
    UNROLLED
    for (int k = 1; k <= half; k++) {
        cvec a = plus(first, scaled(sums[1], cosine[k])), b = scaled(differences[1], sine[k]);
        UNROLLED
        for (int n = 2; n <= half; n++) {
            int turn = n * k % radix, mirrored = turn > half ? radix - turn : turn;
            a = plus(a, scaled(sums[n], cosine[mirrored]));
            b = plus(b, scaled(differences[n], turn > half ? -sine[mirrored] : sine[mirrored]));
        }
        x[k] = plus(a, b);
        x[radix - k] = minus(a, b);
    }
}

INLINE void dft(cvec *x, int radix) {
    if (radix == 8)
        dft8(x);
    else if (radix == 4)
        dft4(x);
    else if (radix == 2)
        dft2(x);
    else
        dft_odd(x, radix);
}

#endif
