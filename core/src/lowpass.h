/* The low-pass filter behind every change of rate: a sinc under a Kaiser window. */
#ifndef QUORAD_LOWPASS_H
#define QUORAD_LOWPASS_H

#include <math.h>

#include "numbers.h"

/* The filter's length, in output samples. */
enum { LOWPASS_SPAN = 8 };

static inline double bessel_i0(double x) {
    double sum = 1, term = 1;
    for (int k = 1; k < 20; k++) {
        term *= x * x / (4.0 * k * k);
        sum += term;
    }
    return sum;
}

/* The impulse response, unscaled, `t` output samples from its middle. The cut-off and the window's
 * shape put the response at -0.75 dB at 0.3 of the output rate and below -60 dB from 0.7, even at
 * a factor of 2, where the side lobes of two images add. */
static inline double lowpass(double t) {
    const double cutoff = 0.44, beta = 6.6;
    double edge = 2 * t / LOWPASS_SPAN, angle = 2 * PI * cutoff * t;
    if (fabs(edge) >= 1)
        return 0;
    return (t == 0 ? 1 : sin(angle) / angle) * bessel_i0(beta * sqrt(1 - edge * edge));
}

#endif
