#include "routines.h"

#if defined(QUORAD_HAS_NEON) && !defined(__aarch64__)
#include <sys/auxv.h>
#define NEON_RUNS (getauxval(AT_HWCAP) & HWCAP_ARM_NEON && getauxval(AT_HWCAP) & HWCAP_ARM_VFPv4)
#else
#define NEON_RUNS true
#endif

const routines *quorad_routines(quorad_simd simd) {
    switch (simd) {
    case QUORAD_SCALAR:
        return &quorad_routines_scalar;
#ifdef QUORAD_HAS_NEON
    case QUORAD_NEON:
        return NEON_RUNS ? &quorad_routines_neon : NULL;
#endif
#ifdef QUORAD_HAS_AVX512
    case QUORAD_AVX2:
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")
                   ? &quorad_routines_avx2
                   : NULL;
    case QUORAD_AVX512:
        return __builtin_cpu_supports("avx512f") ? &quorad_routines_avx512 : NULL;
#endif
    default:
        return NULL;
    }
}

bool quorad_simd_available(quorad_simd simd) {
    return quorad_routines(simd) != NULL;
}

quorad_simd quorad_simd_best(void) {
    quorad_simd simd = QUORAD_AVX512;
    while (!quorad_simd_available(simd))
        simd--;
    return simd;
}
