/* The work of a plugin's optional FFT slots: a batch of transforms over the last axes of row-major arrays
 * that start at the beginning of their memory. Nothing is empty. */
#ifndef KILN_KERNEL_FFT_H
#define KILN_KERNEL_FFT_H

#include <kiln/fft.h>

#define KILN_FFT_MAX_RANK 3

/* All that a plan depends on. It has no padding, and is compared as bytes. */
typedef struct kiln_fft_form {
    int64_t batches;
    int64_t length[KILN_FFT_MAX_RANK]; /* outermost first, each at least 2; the unused ones 0 */
    int64_t rank;
    kiln_fft_kind kind;
    kiln_dtype dtype; /* KILN_C64 or KILN_C128 */
} kiln_fft_form;

/* The complex side of a real transform has n / 2 + 1 elements along its last axis. */
typedef struct kiln_fft_job {
    kiln_fft_form form;
    /* For the complex kinds it may be `output`. A real inverse may overwrite it, unless it has one axis and
     * is in host memory. */
    void *input;
    void *output;
    void *plan;    /* used by one thread at a time */
    void *scratch; /* of the size that the plan or the library asked for */
    double scale;
} kiln_fft_job;

/* What a plugin transforms with. The strings last as long as the process. */
typedef struct kiln_fft_library {
    const char *name; /* that of the guard's check, on a device with a driver */
    const char *file; /* whose change voids the guard's verdict; may be NULL */
    bool real;        /* it takes the two real kinds; otherwise the core makes them from complex ones */
    bool scales;      /* it applies the job's scale; otherwise that is 1 */
    size_t (*scratch_bytes)(const kiln_fft_job *job); /* NULL, or what a plugin without plans needs */
} kiln_fft_library;

/* The number of elements on the longer side of the whole batch. */
static inline int64_t kiln_fft_points(const kiln_fft_form *form)
{
    int64_t points = form->batches;
    for (int axis = 0; axis < form->rank; axis++)
        points *= form->length[axis];
    return points;
}

#endif
