/* SPDX-License-Identifier: MIT */
/* Takes the place of the AVX-512 path, with SIMDe's intrinsics, so that any processor tests it. */

#ifdef __x86_64__
#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_INLINE
#include <simde/x86/avx512.h>

#define AVX512
#define HAS_AVX512 true
#endif

/* NOLINTNEXTLINE(bugprone-suspicious-include) */
#include "trace/scan/vector_avx512.c"
