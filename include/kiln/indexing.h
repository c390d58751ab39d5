/* Reading and changing the elements that integer arrays and masks select. kiln/index.h shows how to write an
 * index.
 *
 * Negative positions count from the end. A position out of range is an error that names it, and touches no
 * memory. Reading is lazy and fuses, so there the error comes when the result is evaluated; a change checks
 * its positions at the call. */
#ifndef KILN_INDEXING_H
#define KILN_INDEXING_H

#include <kiln/index.h>
#include <kiln/scan.h>

/* NumPy's array[index], with integer arrays and masks among the subscripts. The integer arrays broadcast
 * together; their axes go where the arrays stand if those are neighbours, and first otherwise. */
KILN_API kiln_array *kiln_get(const kiln_array *array, kiln_index index);

/* The slices of `array` at `positions` along an axis, whose place the axes of `positions` take. */
KILN_API kiln_array *kiln_take(const kiln_array *array, const kiln_array *positions, int axis);

/* One element for each of `positions`, which has the rank of `array` and broadcasts against it on the other
 * axes. This is what applies the result of kiln_argsort. */
KILN_API kiln_array *kiln_take_along_axis(const kiln_array *array, const kiln_array *positions, int axis);

/* The elements at which `mask`, of the same shape, is not zero: in row-major order, along one axis. Neither
 * argument is stored on the way. It waits for the device, since the length depends on the data. */
KILN_API kiln_array *kiln_filter(const kiln_array *array, const kiln_array *mask);

/* The row-major positions of the elements that are not zero, as i64: NumPy's flatnonzero. */
KILN_API kiln_array *kiln_nonzero(const kiln_array *array);

/* Their coordinates, as i64 of shape (count, rank). */
KILN_API kiln_array *kiln_argwhere(const kiln_array *array);

/* NumPy's variable[index] = value. The value is a number or an array; it is converted to the variable's type
 * and broadcast to the selection, and may be computed from the variable itself. Where a position is repeated,
 * the last value stays. If nothing else can see the variable's buffer, only the selection is written. A
 * failure marks the variable as kiln_assign does, and kiln_recover gives it back unchanged. */
KILN_API kiln_status kiln_update(kiln_array **variable, kiln_index index, kiln_operand value);
#define kiln_update(variable, index, value) kiln_update(variable, index, KILN_OPERAND(value))

/* The same for an index that is made at run time, as a binding's is. Only its `count` subscripts are read. */
KILN_API kiln_status kiln_update_at(kiln_array **variable, const kiln_index *index, kiln_operand value);
#define kiln_update_at(variable, index, value) kiln_update_at(variable, index, KILN_OPERAND(value))

/* The same for the box that `value`, which has the variable's rank, covers from `start[axis]` on each axis.
 * It must lie inside. */
KILN_API kiln_status kiln_update_box(kiln_array **variable, const int64_t *start, const kiln_array *value);

/* kiln_update's change as a new array; `array` stays as it is. */
KILN_API kiln_array *kiln_set(const kiln_array *array, kiln_index index, kiln_operand value);
#define kiln_set(array, index, value) kiln_set(array, index, KILN_OPERAND(value))

/* `array` with the values combined into the selection, once for each time that a position is named:
 * kiln_scatter(x, KILN_INDEX(rows), v, KILN_SUM) is NumPy's add.at. Every run gives the same bits. With
 * kiln_assign(&x, kiln_scatter(x, ...)) it works in place as kiln_update does. */
KILN_API kiln_array *kiln_scatter(const kiln_array *array, kiln_index index, kiln_operand values,
                                  kiln_combiner combiner);
#define kiln_scatter(array, index, values, combiner)                                                         \
    kiln_scatter(array, index, KILN_OPERAND(values), combiner)

/* `array` with `values` at the elements that kiln_take_along_axis would read. */
KILN_API kiln_array *kiln_put_along_axis(const kiln_array *array, const kiln_array *positions,
                                         kiln_operand values, int axis);
#define kiln_put_along_axis(array, positions, values, axis)                                                  \
    kiln_put_along_axis(array, positions, KILN_OPERAND(values), axis)

/* How often each number from 0 to the greatest occurs among the integers `bins`, as i64 of at least
 * `min_length` elements. A negative integer is an error. */
KILN_API kiln_array *kiln_bincount(const kiln_array *bins, int64_t min_length);

/* The sum for each of those numbers of `weights`, which broadcast to `bins`. Float and complex weights keep
 * their type; others give f64. */
KILN_API kiln_array *kiln_bincount_weighted(const kiln_array *bins, const kiln_array *weights,
                                            int64_t min_length);

/* How many elements fall in each of `bins` equal intervals from `low` to `high`, as i64. An interval holds
 * its lower edge, and the last holds `high` too. Other elements, and NaN, are not counted. */
KILN_API kiln_array *kiln_histogram(const kiln_array *array, int64_t bins, double low, double high);

/* The same for the intervals between `edges`: one axis of at least two numbers, none below the one before. */
KILN_API kiln_array *kiln_histogram_edges(const kiln_array *array, const kiln_array *edges);

#endif
