/* The work that a plugin's optional `covariance`, `filter` and `layer` slots take: sums of products whose
 * operands a matrix library could only read from copies. As in jobs.h, these hold plain pointers, nothing is
 * empty, and the bits of a result must not depend on the number of threads. Types are f32 or f64. */
#ifndef KILN_KERNEL_PRODUCTS_H
#define KILN_KERNEL_PRODUCTS_H

#include "kernel/dtype.h"

/* A matrix with any strides, which count elements. */
typedef struct kiln_plane {
    void *first;
    int64_t down, across;
} kiln_plane;

/* The sums of the products of each pair of centred rows. */
typedef struct kiln_covariance_job {
    kiln_dtype dtype;
    int64_t variables, count; /* the rows, and their length */
    kiln_plane samples;
    const void *mean, *error; /* of each row; they are taken from it one after the other */
    /* NULL, or what brings each centred row to length 1. The result is then correlations, from -1 to 1. */
    const void *scales;
    double scale; /* of the sums, otherwise */
    void *result; /* row-major */
} kiln_covariance_job;

/* Weights have at most so many taps along an axis, and a median's window so many in all. */
enum { KILN_FILTER_MOST_TAPS = 64, KILN_FILTER_MOST_RANKED = 512 };
enum { KILN_FILTER_LEAST_ROWS = 5, KILN_FILTER_BAND = 5 };

/* Tap t of result i is element i + t - lead. */
typedef struct kiln_filter_axis {
    int64_t length, taps, count, lead;
    const int64_t *before, *after; /* the elements that stand outside, from each end on; -1 is a zero */
} kiln_filter_axis;

/* Correlates images with one filter. The taps are added in bands of KILN_FILTER_BAND rows, and in each band a
 * column at a time; with vectors of over 16 bytes, each is rounded once. Without weights it finds the (upper)
 * median of the taps, or NaN if one is, and the type may also be u8, i16 or u16. */
typedef struct kiln_filter_job {
    kiln_dtype dtype;
    kiln_dtype input_dtype; /* the same, or with weights any integer type */
    int64_t images, image_stride;
    kiln_filter_axis axis[2]; /* there are at least KILN_FILTER_LEAST_ROWS results down */
    kiln_plane input;         /* its rows are contiguous */
    kiln_plane weights;
    kiln_plane across; /* if this is there, `weights` is a column, and this the row of a second pass */
    void *result;      /* row-major */
} kiln_filter_job;

/* A layer always has three axes of space. One window spans at most so many elements of a channel. */
enum { KILN_LAYER_RANK = 3, KILN_LAYER_MOST_SPAN = 1 << 15 };

typedef struct kiln_layer_array {
    void *first;
    int64_t stride[2 + KILN_LAYER_RANK];
} kiln_layer_array;

/* Tap t of window i is element i * stride + t * dilation - lead, or 0 outside the input's length. */
typedef struct kiln_layer_axis {
    int64_t length, taps, count, stride, dilation, lead;
} kiln_layer_axis;

typedef struct kiln_layer_job {
    kiln_dtype dtype;
    int64_t images, channels, filters;
    kiln_layer_axis axis[KILN_LAYER_RANK];
    kiln_layer_array input;   /* (images, channels, lengths...) */
    kiln_layer_array weights; /* (filters, channels, taps...) */
    kiln_layer_array outputs; /* (images, filters, counts...) */
    /* With 0 the job writes the outputs. Otherwise it reads them as a gradient, and writes so many row-major
     * arrays of weights, one after another, whose sum is their gradient. */
    int64_t shares;
} kiln_layer_job;

#endif
