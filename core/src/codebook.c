/* A codeword shares k pulses among D classes. Write the pulses as stars and put a bar between
 * neighbouring classes: D - 1 bars in k + D - 1 places, so there are C(k + D - 1, D - 1) codewords.
 * Bar j (from 1) stands at place s_j + j - 1, where s_j counts the pulses of the first j classes,
 * and the combinatorial number system gives the index: the sum of C(s_j + j - 1, j).
 *
 *   D = 3, k = 2:   index  0    1    2    3    4    5
 *                   pulses 002  011  101  020  110  200
 *
 * Every binomial used is at most the codebook's size, 2^32, so uint64 holds each product.
 * The lattice is (36) in Hong, Yang and Park, Sensors 21:2924, 2021. */
#include "quorad.h"
#include "simd/routines.h"

/* C(n, r). A result above 2^32 only means "too many". */
static uint64_t binomial(uint64_t n, uint64_t r) {
    if (r > n)
        return 0;
    if (r > n - r)
        r = n - r;
    uint64_t value = r ? n : 1;
    for (uint64_t i = 2; i <= r && value <= (uint64_t)1 << QUORAD_MAX_BITS; i++) {
        if (n >> 31)
            return UINT64_MAX;
        value = value * (n - i + 1) / i;
    }
    return value;
}

/* The largest s up to `most` with C(s + extra, r) <= limit, or 0. */
static uint32_t largest_within(uint64_t limit, uint32_t extra, uint32_t r, uint32_t most) {
    uint32_t least = 0;
    while (least < most) {
        uint32_t middle = most - (most - least) / 2;
        if (binomial((uint64_t)middle + extra, r) <= limit)
            least = middle;
        else
            most = middle - 1;
    }
    return least;
}

bool quorad_codebook_init(quorad_codebook *book, uint32_t classes, uint32_t bits, uint32_t spare) {
    if (classes < 2 || classes > QUORAD_MAX_CLASSES || bits > QUORAD_MAX_BITS)
        return false;
    uint64_t indices = (uint64_t)1 << bits;
    if (indices < (uint64_t)classes + spare)
        return false;
    uint32_t k = largest_within(indices - spare, classes - 1, classes - 1, UINT32_MAX);
    *book = (quorad_codebook){classes, k, binomial((uint64_t)k + classes - 1, classes - 1),
                              quorad_simd_best()};
    return true;
}

bool quorad_encode(const quorad_codebook *book, const double *p, size_t count, uint32_t *indices) {
    const routines *run = quorad_routines(book->simd);
    return run && run->encode(book, p, count, indices);
}

/* k p becomes (k - 1) p and one more for the winner. Rounding never reverses an order, so the
 * winner ends at least a pulse ahead. The margin keeps errors of arithmetic from undoing that in a
 * tie. */
void quorad_keep_winner(const quorad_codebook *book, double *p, size_t count) {
    double reserved = book->k > 1 ? 1.001 / book->k : 1;
    for (size_t row = 0; row < count; row++, p += book->classes) {
        size_t winner = 0;
        for (size_t c = 1; c < book->classes; c++)
            winner = p[c] > p[winner] ? c : winner;
        for (size_t c = 0; c < book->classes; c++)
            p[c] *= 1 - reserved;
        p[winner] += reserved;
    }
}

bool quorad_decode(const quorad_codebook *book, const uint32_t *indices, size_t count, double *p) {
    for (size_t row = 0; row < count; row++, p += book->classes) {
        uint64_t index = indices[row];
        if (index >= book->size)
            return false;
        uint32_t left = book->k;
        for (uint32_t bar = book->classes - 1; bar >= 1; bar--) {
            uint32_t before_bar = largest_within(index, bar - 1, bar, left);
            index -= binomial((uint64_t)before_bar + bar - 1, bar);
            p[bar] = (double)(left - before_bar) / book->k;
            left = before_bar;
        }
        p[0] = (double)left / book->k;
    }
    return true;
}
