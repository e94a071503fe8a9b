/* The nearest codeword to a few rows of probabilities at once; codebook.c derives the index.
 * The loops over rows are innermost, so that the compiler gives each row a lane. */
#ifndef QUORAD_LATTICE_H
#define QUORAD_LATTICE_H

#include "../numbers.h"
#include "quorad.h"
#include "vector.h"

enum { ROWS = LANES };
#define EACH_ROW _Pragma("GCC unroll 1") for (size_t r = 0; r < ROWS; r++)

/* Rounding down and giving the pulses left over to the largest remainders finds the nearest point
 * of the lattice, with no search. Ties go to the earlier class. */
INLINE bool encode_rows(const quorad_codebook *book, const double *p, size_t count,
                        uint32_t *indices) {
    size_t classes = book->classes;
    double pulses[QUORAD_MAX_CLASSES][ROWS], rests[QUORAD_MAX_CLASSES][ROWS];
    double sum[ROWS] = {0}, least[ROWS] = {0}, left[ROWS], scale[ROWS];
    for (size_t c = 0; c < classes; c++) {
        UNROLLED
        for (size_t r = 0; r < ROWS; r++)
            rests[c][r] = p[fewer(r, count - 1) * classes + c];
    }
    for (size_t c = 0; c < classes; c++)
        EACH_ROW {
            sum[r] += rests[c][r];
            least[r] = rests[c][r] < least[r] ? rests[c][r] : least[r];
        }
    int64_t faults = 0;
    EACH_ROW {
        faults += (least[r] < 0) | !(sum[r] >= DBL_MIN) | !(sum[r] <= DBL_MAX);
        left[r] = book->k;
        scale[r] = 1 / sum[r];
    }
    if (faults)
        return false;
    for (size_t c = 0; c < classes; c++)
        EACH_ROW {
            double share = rests[c][r] * scale[r] * book->k;
            pulses[c][r] = floor(share);
            rests[c][r] = share - pulses[c][r];
            left[r] -= pulses[c][r];
        }

    double index[ROWS] = {0}, before_bar[ROWS] = {0}, factorial = 1;
    for (size_t c = 0; c + 1 < classes; c++) {
        double ahead[ROWS] = {0}, ways[ROWS];
        for (size_t other = 0; other < c; other++)
            EACH_ROW ahead[r] += rests[other][r] >= rests[c][r] ? 1.0 : 0.0;
        for (size_t other = c + 1; other < classes; other++)
            EACH_ROW ahead[r] += rests[other][r] > rests[c][r] ? 1.0 : 0.0;
        EACH_ROW ways[r] = before_bar[r] += pulses[c][r] + (ahead[r] < left[r] ? 1.0 : 0.0);
        /* A binomial is at most 2^32, so a double's errors stay far below the rounding. */
        for (double i = 1; i <= (double)c; i++)
            EACH_ROW ways[r] *= before_bar[r] + i;
        factorial *= (double)(c + 1);
        EACH_ROW index[r] += ways[r] * (1 / factorial);
    }
    for (size_t r = 0; r < count; r++)
        indices[r] = (uint32_t)(index[r] + 0.5);
    return true;
}

static bool encode(const quorad_codebook *book, const double *p, size_t count, uint32_t *indices) {
    size_t row = 0;
    for (; row + ROWS <= count; row += ROWS)
        if (!encode_rows(book, p + row * book->classes, ROWS, indices + row))
            return false;
    return row == count || encode_rows(book, p + row * book->classes, count - row, indices + row);
}

#endif
