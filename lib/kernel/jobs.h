/* The work that a plugin's optional `scan`, `sort` and `scatter` slots take. Only a device with host memory
 * is asked, so these hold plain pointers, to row-major elements. Nothing is empty. The bits of a result must
 * not depend on the number of threads. */
#ifndef KILN_KERNEL_JOBS_H
#define KILN_KERNEL_JOBS_H

#include "kernel/operation.h"

/* An array seen as three axes, the middle one being the axis that is worked along. */
typedef struct kiln_extents {
    int64_t outer, length, inner;
} kiln_extents;

/* `op` is ADD, MULTIPLY, MAXIMUM or MINIMUM, and `dtype` an integer or float type of 32 or 64 bits. */
typedef struct kiln_scan_job {
    const void *input;
    void *output;         /* may be the input */
    const uint8_t *heads; /* NULL, or for each element whether the scan starts afresh there */
    kiln_extents extents;
    kiln_dtype dtype;
    kiln_op op;
    bool exclusive;
} kiln_scan_job;

/* The bits of the element that changes nothing under `op`. That is its identity, except that adding 0 to a
 * float would turn -0 into 0. */
static inline uint64_t kiln_op_neutral(kiln_op op, kiln_dtype dtype)
{
    bool float_sum = op == KILN_OP_ADD && kiln_dtype_is(dtype, KILN_CLASS_FLOAT);
    return float_sum ? kiln_float_bits(dtype, -0.0) : kiln_op_identity(op, dtype);
}

/* A scan down columns sets its running sum aside after this many steps, so that an f32 keeps half of its
 * bits. */
enum { KILN_SCAN_FOLD_STEPS = 4096 };

typedef struct kiln_sort_focus {
    int64_t first, end;
} kiln_sort_focus;

/* A stable sort of each row, with NaN last. `dtype` is an integer or float type of 32 or 64 bits. */
typedef struct kiln_sort_job {
    const void *keys;
    void *sorted;   /* exactly one of these two is not NULL; this may be the keys */
    int64_t *order; /* where in its row each sorted key comes from */
    int64_t rows, length;
    int64_t wanted; /* only this many at the start of each row need be right */
    kiln_dtype dtype;
    bool descending;
    /* A hint, for `sorted` and unless `end` is 0: only these places of a row need be right, and the last if
     * that is NaN. */
    kiln_sort_focus focus;
} kiln_sort_job;

/* Row i of the values goes into row index[i] of the target. A failure leaves the target unchanged. */
typedef struct kiln_scatter_job {
    void *target; /* `rows` by `inner` */
    const void *values;
    const void *index; /* `count` positions, all in range; negative ones count from the end */
    int64_t rows, inner, count;
    kiln_dtype index_dtype; /* i32 or i64 */
    kiln_dtype dtype;       /* as for a scan; any unsigned type if `replace` */
    kiln_op op;
    bool replace;  /* `op` is ignored, and the last value for a row stays */
    bool repeated; /* `values` is one element, for every position */
} kiln_scatter_job;

/* The map from a key's bits to an unsigned number of the same width that rises in sorted order. With x the
 * integer, or for a float the bits of its magnitude with the float's sign, it is x * direction + bias. Both
 * zeros then meet, and every NaN lands above 2 * bias. */
typedef struct kiln_key_map {
    uint64_t direction, bias;
} kiln_key_map;

/* `bits` is how many low bits of an integer key can differ. */
static inline kiln_key_map kiln_key_map_for(kiln_dtype dtype, int bits, bool descending)
{
    uint64_t direction = descending ? UINT64_MAX : 1;
    if (kiln_dtype_is(dtype, KILN_CLASS_FLOAT))
        return (kiln_key_map){direction, kiln_dtypes[dtype].highest};
    uint64_t bias = kiln_dtype_is(dtype, KILN_CLASS_SIGNED) ? (uint64_t)1 << (bits - 1) : 0;
    return (kiln_key_map){direction, descending ? ~bias : bias};
}

#endif
