/* Results that wait until their values are needed, because the next call can often do without them: an index
 * by af_where's positions is a filter, and a reduction by the keys of af_sort_by_key is a grouping. */
#ifndef KILN_ARRAYFIRE_PROMISE_H
#define KILN_ARRAYFIRE_PROMISE_H

#include "handle.h"

/* Hands out the positions at which `mask` is not zero. */
bool kiln_af_promise_positions(af_array *out, const kiln_af_cell *mask);

/* The mask, while the cell is such a promise; otherwise NULL, with no error. `count` receives how many
 * positions there will be, or -1 if that is not known. */
kiln_array *kiln_af_promised_mask(kiln_af_cell *cell, int64_t *count);

/* Hands out the keys and the values in the order of the keys. */
bool kiln_af_promise_sort(af_array *keys_out, af_array *values_out, kiln_array *keys, kiln_array *values,
                          int dim, kiln_direction direction);

/* Whether the cells are the two halves of such a promise, ascending along `dim`; if so, gives what it would
 * sort.
 */
bool kiln_af_promised_sort(kiln_af_cell *sorted_keys, kiln_af_cell *sorted_values, int dim, kiln_array **keys,
                           kiln_array **values);

/* Computes what the cell was promised, and returns its value. A failure leaves the promise standing. */
kiln_array *kiln_af_fulfil(kiln_af_cell *cell);

/* Takes a cell that is being freed out of its promise. */
void kiln_af_renounce(kiln_af_cell *cell);

#endif
