/* What scans, scatters, sorts and sets share. */
#ifndef KILN_OPS_COMBINING_H
#define KILN_OPS_COMBINING_H

#include "barrier/barrier.h"
#include "ops/lookup.h"

#include <kiln/scan.h>

/* The type of 32 or 64 bits in which the barriers handle `dtype`; a complex type stays as it is. */
static inline kiln_dtype kiln_dtype_widened(kiln_dtype dtype)
{
    if (kiln_dtypes[dtype].size >= 4)
        return dtype;
    return dtype == KILN_F16 ? KILN_F32 : kiln_dtype_is(dtype, KILN_CLASS_SIGNED) ? KILN_I32 : KILN_U32;
}

static inline kiln_op kiln_combiner_op(kiln_combiner combiner)
{
    static const kiln_op ops[] = {KILN_OP_ADD, KILN_OP_MULTIPLY, KILN_OP_MINIMUM, KILN_OP_MAXIMUM};
    return ops[combiner];
}

/* Refuses a value that is none of the `count` members of the enumeration called `name`. */
kiln_status kiln_choice_require(const char *operation, const char *name, int value, int count);

/* Refuses a value that is no combiner, and the least or the greatest of complex numbers. */
kiln_status kiln_combiner_require(const char *operation, kiln_combiner combiner, kiln_dtype dtype);

/* The keys behind a handle, borrowed. They have the shape of `values`, or one axis as long as their `axis`.
 */
kiln_node *kiln_peek_keys(const char *operation, const kiln_array *keys, const kiln_node *values, int axis);

/* The next three leave handles in the caller's scope. This one moves the elements `places` up an axis, and
 * repeats the one at the edge where none arrives. */
kiln_array *kiln_shifted(const kiln_array *array, int axis, int64_t places);

/* Whether an element of an array such as `like` is at that position along the axis; it broadcasts to `like`.
 */
kiln_array *kiln_is_at(const kiln_node *like, int axis, int64_t position);

/* Whether each key starts a run of equal keys along the axis, or ends one if `ends`. NaNs count as equal. */
kiln_array *kiln_run_edges(const kiln_array *keys, int axis, bool ends);

/* Closes the scope and returns `result`; each of the `count` others goes to its place in `wanted`, if that is
 * not NULL. If any of those is NULL, all are. */
kiln_array *kiln_return_several(kiln_scope *scope, kiln_array *result, int count, kiln_array *const *others,
                                kiln_array **const *wanted);

/* `target` with values combined into its rows, as the writers of barrier/barrier.h take them. Consumes the
 * nodes. The values have the target's type. */
kiln_node *kiln_combine_rows(kiln_node *target, kiln_node *values, kiln_node *rows, int64_t inner,
                             kiln_combiner combiner);

/* Sorts real numbers along the last axis, but only so far that the places from `first` up to `end` are right,
 * and that a row with a NaN ends with one. */
kiln_array *kiln_sort_places(const kiln_array *rows, int64_t first, int64_t end);

#endif
