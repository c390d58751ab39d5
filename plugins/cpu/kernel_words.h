/* The words of generated kernels, for the interpreter's loops that are written in whole vectors of floats.
 * They follow WIDTH, which is 32 or 64, and SUFFIX. */
#ifndef KILN_CPU_KERNEL_WORDS_H
#define KILN_CPU_KERNEL_WORDS_H

/* The sources of kernels rely on C's conversions, and declare words that a function may not use. */
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-local-typedefs"

#define VECTOR_BYTES KILN_VECTOR_BYTES
#define GPU_SCHEDULE 0
#include "../../kernels/cl/dialect_host.cl"
#include "../../kernels/cl/vocabulary.cl"

#if VECTOR_BYTES == 64
#define LANES_32 16
#define LANES_64 8
#elif VECTOR_BYTES == 32
#define LANES_32 8
#define LANES_64 4
#else
#define LANES_32 4
#define LANES_64 2
#endif

#define T CAT(f, WIDTH)
#define UT CAT(u, WIDTH)
#define ST CAT(i, WIDTH)
#define MASK ST
#define LANES CAT(LANES_, WIDTH)
#define NATIVE_LANES LANES

/* The body of a function that gives a * b + c, rounded once where that costs nothing. */
#if defined __FMA__ || defined __aarch64__
#define MULTIPLY_ADD EXACT_3(fma)
#else
#define MULTIPLY_ADD return a * b + c;
#endif

#define DECLARE_TYPES DECLARE(i8) DECLARE(u8) DECLARE(ST) DECLARE(UT) DECLARE(T)

#endif
