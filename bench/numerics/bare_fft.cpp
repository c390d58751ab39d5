/* Calls pocketfft. */
#include "bare_fft.h"

#define POCKETFFT_CACHE_SIZE 16
#include KILN_POCKETFFT_HEADER

void bare_fft(const void *input, void *output, int rows, int columns, int axes, int real)
{
    using Complex = std::complex<float>;
    const pocketfft::shape_t shape{size_t(rows), size_t(columns)};
    const pocketfft::shape_t chosen = axes == 1 ? pocketfft::shape_t{1} : pocketfft::shape_t{0, 1};
    const ptrdiff_t from = real ? sizeof(float) : sizeof(Complex), to = sizeof(Complex);
    const pocketfft::stride_t read{columns * from, from},
        written{(real ? columns / 2 + 1 : columns) * to, to};
    /* Its threads take longer to wake than a small transform takes. */
    const size_t threads = size_t(rows) * size_t(columns) < 16384 ? 1 : 0;
    if (real)
        pocketfft::r2c(shape, read, written, chosen, true, static_cast<const float *>(input),
                       static_cast<Complex *>(output), 1.F, threads);
    else
        pocketfft::c2c(shape, read, written, chosen, true, static_cast<const Complex *>(input),
                       static_cast<Complex *>(output), 1.F, threads);
}
