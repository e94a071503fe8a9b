#include "check.h"

static quorad_codebook book_for(uint32_t classes, uint32_t bits, uint32_t spare) {
    quorad_codebook book;
    CASE("%u classes, %u bits, %u spare", classes, bits, spare);
    CHECK(quorad_codebook_init(&book, classes, bits, spare));
    CHECK(book.size + spare <= (uint64_t)1 << bits);
    return book;
}

static void indices_are_frozen(void) {
    const double pulses[6][3] = {{0, 0, 2}, {0, 1, 1}, {1, 0, 1}, {0, 2, 0}, {1, 1, 0}, {2, 0, 0}};
    quorad_codebook book = book_for(3, 3, 0);
    CHECK(book.k == 2 && book.size == 6);
    for (uint32_t expected = 0, index; expected < 6; expected++)
        CHECK(quorad_encode(&book, pulses[expected], 1, &index) && index == expected);
}

static void round_trip(const quorad_codebook *book, uint32_t index) {
    double p[QUORAD_MAX_CLASSES], pulses = 0;
    uint32_t again;
    CHECK(quorad_decode(book, &index, 1, p));
    for (size_t c = 0; c < book->classes; c++)
        pulses += round(p[c] * book->k);
    CHECK(pulses == book->k);
    CHECK(quorad_encode(book, p, 1, &again) && again == index);
}

static void every_size_round_trips(void) {
    for (uint32_t classes = 2; classes <= QUORAD_MAX_CLASSES; classes++)
        for (uint32_t bits = 7; bits <= QUORAD_MAX_BITS; bits++) {
            quorad_codebook book = book_for(classes, bits, bits % 2);
            uint64_t stride = bits <= 8 ? 1 : book.size / 10 + 1;
            for (uint64_t index = 0; index < book.size; index += stride)
                round_trip(&book, (uint32_t)index);
            round_trip(&book, (uint32_t)(book.size - 1));
        }
}

static double distance(const quorad_codebook *book, uint32_t index, const double *p, double sum) {
    double word[QUORAD_MAX_CLASSES], total = 0;
    CHECK(quorad_decode(book, &index, 1, word));
    for (size_t c = 0; c < book->classes; c++)
        total += (word[c] - p[c] / sum) * (word[c] - p[c] / sum);
    return total;
}

static void no_codeword_is_nearer(void) {
    for (uint32_t trial = 0; trial < 200; trial++) {
        quorad_codebook book = book_for(2 + trial % 7, 3 + trial % 6, 0);
        double p[QUORAD_MAX_CLASSES], sum = 0;
        for (size_t c = 0; c < book.classes; c++)
            sum += p[c] = exp(3 * noise());
        uint32_t chosen;
        CHECK(quorad_encode(&book, p, 1, &chosen));
        for (uint32_t index = 0; index < book.size; index++)
            CHECK(distance(&book, chosen, p, sum) <= distance(&book, index, p, sum) + 1e-12);
    }
}

static void bad_input_is_refused(void) {
    const uint32_t settings[][3] = {{0, 8, 0}, {1, 8, 0},  {65, 32, 0}, {3, 0, 0},
                                    {3, 1, 0}, {3, 33, 0}, {4, 2, 1},   {3, 32, UINT32_MAX}};
    const double rows[][3] = {{0, 0, 0}, {1, -0.1, 1}, {NAN, 1, 1}, {1, 1, INFINITY}};
    quorad_codebook book = book_for(3, 4, 1), unused;
    uint32_t index = (uint32_t)book.size;
    double p[3];
    CHECK(!quorad_decode(&book, &index, 1, p));
    for (size_t i = 0; i < COUNT(settings); i++)
        CHECK(!quorad_codebook_init(&unused, settings[i][0], settings[i][1], settings[i][2]));
    for (size_t i = 0; i < COUNT(rows); i++)
        CHECK(!quorad_encode(&book, rows[i], 1, &index));
}

int main(void) {
    indices_are_frozen();
    every_size_round_trips();
    no_codeword_is_nearer();
    bad_input_is_refused();
}
