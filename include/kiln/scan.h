/* Running totals along an axis, whole or in segments, and differences. Negative axes count from the end.
 *
 * Types are those of the reductions: sums and products of bools and integers have 64 bits, an f16 is
 * accumulated in f32, and a NaN spreads through a minimum or a maximum. Every run on one device gives the
 * same bits. */
#ifndef KILN_SCAN_H
#define KILN_SCAN_H

#include <kiln/types.h>

/* How two elements become one. The least and the greatest take real types only. */
typedef enum kiln_combiner { KILN_SUM, KILN_PRODUCT, KILN_MIN, KILN_MAX } kiln_combiner;

/* Whether an element counts towards its own total. An exclusive scan starts with 0 for a sum, 1 for a
 * product, the type's highest value for a minimum and its lowest for a maximum (infinities, for floats). */
typedef enum kiln_scan_kind { KILN_INCLUSIVE, KILN_EXCLUSIVE } kiln_scan_kind;

/* At each position along the axis, the elements so far, combined. */
KILN_API kiln_array *kiln_scan(const kiln_array *array, int axis, kiln_combiner combiner,
                               kiln_scan_kind kind);

/* The four inclusive scans. */
KILN_API kiln_array *kiln_cumsum(const kiln_array *array, int axis);
KILN_API kiln_array *kiln_cumprod(const kiln_array *array, int axis);
KILN_API kiln_array *kiln_cummin(const kiln_array *array, int axis);
KILN_API kiln_array *kiln_cummax(const kiln_array *array, int axis);

/* A scan that starts afresh wherever a key differs from the one before it along the axis. `keys` has the
 * shape of `values`, or one axis as long as theirs. NaN keys count as equal. */
KILN_API kiln_array *kiln_scan_by_key(const kiln_array *keys, const kiln_array *values, int axis,
                                      kiln_combiner combiner, kiln_scan_kind kind);

/* Combines the values of each run of equal keys, so that the axis gets one position for each run. `keys` has
 * one axis, as long as that of `values`. If `run_keys` is not NULL it receives each run's key, or NULL on
 * failure. It waits for the device, since the length depends on the data. */
KILN_API kiln_array *kiln_reduce_by_key(const kiln_array *keys, const kiln_array *values, int axis,
                                        kiln_combiner combiner, kiln_array **run_keys);

/* The same for equal keys wherever they stand, so that the axis gets one position for each distinct key, in
 * ascending order. Integer keys from a range not much wider than their count are not sorted on the way. */
KILN_API kiln_array *kiln_group_by(const kiln_array *keys, const kiln_array *values, int axis,
                                   kiln_combiner combiner, kiln_array **distinct_keys);

/* Each element less the one before it along the axis, `order` times over; for bools, whether they differ. The
 * axis gets shorter by `order`, down to nothing. */
KILN_API kiln_array *kiln_diff(const kiln_array *array, int order, int axis);

#endif
