/* Finds the Doppler shift of a made-up echo in one frame of its spectrogram. */
#include <complex.h>
#include <quorad.h>
#include <stdio.h>
#include <stdlib.h>

enum { RATE = 512, WINDOW = 64, SHIFT = -40 };

int main(void) {
    float complex echo[WINDOW];
    for (int n = 0; n < WINDOW; n++)
        echo[n] = cexpf(6.2831853f * I * SHIFT * n / RATE);

    quorad_framing framing = {.window = WINDOW, .hop = 1, .first_bin = -WINDOW / 2, .bins = WINDOW};
    void *memory = malloc(quorad_stft_size(&framing));
    if (!memory)
        return 1;
    quorad_stft *stft = quorad_stft_init(memory, &framing, quorad_simd_best());
    float frame[WINDOW];
    quorad_spectrogram(stft, (const float *)echo, 1, frame);
    free(memory);

    int peak = 0;
    for (int bin = 1; bin < WINDOW; bin++)
        peak = frame[bin] > frame[peak] ? bin : peak;
    printf("%d Hz\n", (framing.first_bin + peak) * RATE / WINDOW);
}
