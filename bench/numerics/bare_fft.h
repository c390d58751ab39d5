/* pocketfft as its own users call it, on all cores. */
#ifndef BENCH_NUMERICS_BARE_FFT_H
#define BENCH_NUMERICS_BARE_FFT_H

#ifdef __cplusplus
extern "C" {
#endif

/* The forward transform of the last `axes` axes of a row-major matrix of c64, or of f32 if `real`. */
void bare_fft(const void *input, void *output, int rows, int columns, int axes, int real);

#ifdef __cplusplus
}
#endif

#endif
