/* Reading and assigning by sequences and arrays of positions: ArrayFire's groups "index" and "seq". */
#include "convention.h"
#include "promise.h"
#include "spare.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const af_index_t span = {.idx.seq = {1, 1, 0}, .isSeq = true};

/* An index, checked against its array. Each dimension selects on its own, so arrays make an outer product. */
typedef struct selection {
    kiln_array *array; /* flattened, for a lone index */
    kiln_af_form form; /* of what it selects */
    int arrays;        /* how many of the subscripts are arrays */
    kiln_index index;  /* by axis. It is large, so only the subscripts that count are filled in */
} selection;

/* Whether it is a span, or counts up by ones between two positions of the dimension. */
static inline bool read_run(const af_seq *sequence, int64_t length, int64_t *start, int64_t *count)
{
    if (sequence->step == 0) {
        *start = 0, *count = length;
        return sequence->begin == 1 && sequence->end == 1;
    }
    if (!LIKELY(sequence->step == 1 && !signbit(sequence->begin) && !signbit(sequence->end) &&
                sequence->begin <= sequence->end && sequence->end < (double)length))
        return false;
    *start = (int64_t)sequence->begin;
    *count = (int64_t)(sequence->end - sequence->begin) + 1;
    return true;
}

static bool read_sequence(const af_seq *sequence, int64_t length, kiln_subscript *range, dim_t *count)
{
    int64_t start = 0, run = 0;
    if (read_run(sequence, length, &start, &run)) {
        *range = range_of(start, *count = run, 1);
        return true;
    }
    double begin = sequence->begin + (signbit(sequence->begin) ? (double)length : 0);
    double end = sequence->end + (signbit(sequence->end) ? (double)length : 0);
    double step = trunc(fmax(fmin(sequence->step, 0x1p62), -0x1p62));
    if (!REQUIRE(begin >= 0 && end >= 0 && (step > 0 ? begin <= end : step < 0 && begin >= end), AF_ERR_ARG,
                 "a sequence starts before a dimension of %lld, or does not lead to its end",
                 (dim_t)length) ||
        !REQUIRE(begin < (double)length && end < (double)length, AF_ERR_SIZE,
                 "a sequence reaches %.0f, in a dimension of %lld", fmax(begin, end), (dim_t)length))
        return false;
    *count = (dim_t)((end - begin) / step) + 1;
    *range = range_of((int64_t)begin, *count, (int64_t)step);
    return true;
}

/* By axis. */
typedef struct box {
    int64_t start[AF_MAX_DIMS], size[AF_MAX_DIMS];
} box;

/* Whether the cell is a plain array, in which the sequences are runs: a row or a block, as a loop takes. */
static bool read_box(const kiln_af_cell *cell, unsigned ndims, const af_seq *sequences, box *box)
{
    const dim_t *dims = cell->form.dims;
    if (!LIKELY(plain_type(cell) && !is_constant(cell) && sequences && ndims - 1 < AF_MAX_DIMS &&
                (ndims > 1 || dims[0] == elements_of(dims))))
        return false;
    *box = (struct box){.size = {1, 1, 1, 1}};
    for (unsigned dim = 0; dim < ndims; dim++)
        if (!LIKELY(
                read_run(&sequences[dim], dims[dim], &box->start[axis_of(dim)], &box->size[axis_of(dim)])))
            return false;
    return true;
}

/* Measuring this many stored positions costs less than mirroring them, and serves every later use. */
enum { FEWEST_MEASURED = 4096, UNBOUNDED = -1 };

static int64_t bound_of(kiln_af_cell *cell)
{
    int64_t bound = cell->bound, least = -1, greatest = 0;
    if (bound != 0 || cell->traits & LENT || elements_of(cell->form.dims) < FEWEST_MEASURED ||
        !is_among(cell->form.dtype, INTEGER & ~TYPE(U64)) || !kiln_is_evaluated(cell->value))
        return bound;
    kiln_array *low = kiln_min(cell->value, KILN_ALL), *high = kiln_max(cell->value, KILN_ALL);
    if (kiln_eval(low, high) != KILN_OK || kiln_item_i64(low, &least) != KILN_OK ||
        kiln_item_i64(high, &greatest) != KILN_OK)
        kiln_af_fail();
    bound = least >= 0 && greatest < INT64_MAX ? greatest + 1 : UNBOUNDED;
    cell->bound = bound;
    return bound;
}

/* Along one axis. Past either edge lie repeats of the array's mirror image. */
static kiln_array *read_positions(af_array handle, int64_t length)
{
    kiln_af_cell *cell = cell_of(handle);
    if (!cell || !kiln_af_takes(cell->value, INTEGER | FLOAT, AF_ERR_ARG))
        return NULL;
    kiln_array *given = cell->value;
    int64_t bound = bound_of(cell);
    if (bound > 0 && bound <= length)
        return kiln_flatten(given);
    bool narrow = holds(given, INTEGER & ~(TYPE(U32) | TYPE(I64) | TYPE(U64))) && length <= INT32_MAX;
    kiln_array *position = kiln_flatten(as_type(given, narrow ? KILN_I32 : KILN_I64));
    kiln_array *rest = kiln_remainder(position, length);
    return kiln_where(kiln_equal(rest, position), rest, kiln_sub(length - 1, rest));
}

/* Dimensions that the index does not reach are taken as their first element, or whole if it has arrays and
 * `rest_whole`. */
static bool read_index(selection *chosen, kiln_af_cell *cell, dim_t ndims, const af_index_t *indices,
                       bool rest_whole)
{
    if (!GIVEN(indices) ||
        !REQUIRE(ndims > 0 && ndims <= AF_MAX_DIMS, AF_ERR_ARG, "there are %lld indices, not 1 to 4", ndims))
        return false;
    chosen->array = cell->value;
    chosen->form = cell->form;
    chosen->arrays = 0;
    if (ndims == 1 && cell->form.dims[0] != elements_of(cell->form.dims)) {
        with_scope();
        chosen->array = column_of(cell->value);
        memcpy(chosen->form.dims, (dim_t[]){elements_of(cell->form.dims), 1, 1, 1}, sizeof chosen->form.dims);
    }
    chosen->index.count = AF_MAX_DIMS;
    for (int dim = 0; dim < ndims; dim++) {
        dim_t *count = &chosen->form.dims[dim];
        kiln_subscript *subscript = &chosen->index.item[axis_of(dim)];
        if (indices[dim].isSeq) {
            if (!read_sequence(&indices[dim].idx.seq, *count, subscript, count))
                return false;
            continue;
        }
        with_scope();
        *subscript = kiln_subscript_array(read_positions(indices[dim].idx.arr, *count));
        if (!subscript->array)
            return false;
        *count = kiln_size(subscript->array);
        chosen->arrays++;
    }
    for (dim_t dim = ndims; dim < AF_MAX_DIMS; dim++) {
        dim_t *count = &chosen->form.dims[dim];
        *count = rest_whole && chosen->arrays > 0 ? *count : *count > 0;
        chosen->index.item[axis_of(dim)] = KILN_RANGE(0, *count);
    }
    return true;
}

static bool any_array(dim_t ndims, const af_index_t *indices)
{
    for (dim_t dim = 0; indices && dim < ndims && dim < AF_MAX_DIMS; dim++)
        if (!indices[dim].isSeq)
            return true;
    return false;
}

static kiln_array *gathered(const selection *chosen)
{
    kiln_index ranges = kiln_index_from(AF_MAX_DIMS, chosen->index.item);
    for (int axis = 0; axis < AF_MAX_DIMS; axis++)
        if (ranges.item[axis].array)
            ranges.item[axis] = KILN_WHOLE;
    kiln_array *result = kiln_slice(chosen->array, ranges);
    for (int axis = 0; axis < AF_MAX_DIMS; axis++)
        if (chosen->index.item[axis].array)
            result = kiln_take(result, chosen->index.item[axis].array, axis);
    return result;
}

static inline bool is_lone_array(dim_t ndims, const af_index_t *indices)
{
    return ndims == 1 && indices && !indices->isSeq;
}

/* The mask, in the shape of `x`, if the index is only af_where's promise of positions in an array as large.
 */
static kiln_array *lone_mask(const kiln_array *x, dim_t ndims, const af_index_t *indices, int64_t *count)
{
    kiln_array *mask = x && is_lone_array(ndims, indices) && with_scope()
                           ? kiln_af_promised_mask(peek(indices->idx.arr), count)
                           : NULL;
    if (!mask || kiln_size(mask) != kiln_size(x) || is_empty(x) || kiln_device_of(mask) != kiln_device_of(x))
        return NULL;
    return kiln_reshape(as_type(mask, KILN_BOOL), kiln_shape_of(x));
}

static bool give_selection(af_array *out, kiln_af_cell *cell, dim_t ndims, const af_index_t *indices)
{
    selection chosen;
    if (!cell)
        return false;
    kiln_array *x = cell->value;
    kiln_array *mask = is_lone_array(ndims, indices) ? lone_mask(x, ndims, indices, &(int64_t){0}) : NULL;
    if (mask)
        return kiln_af_give(out, column_of(kiln_filter(x, mask)));
    if (elements_of(cell->form.dims) == 0)
        return with_scope() && kiln_af_give(out, column_of(x));
    if (!read_index(&chosen, cell, ndims, indices, true) ||
        !kiln_af_give_formed(
            out, chosen.arrays > 0 ? gathered(&chosen) : kiln_slice_at(chosen.array, &chosen.index),
            &chosen.form))
        return false;
    if (chosen.arrays > 0)
        return true;
    kiln_af_slice *slice = kiln_af_link(*out, cell, ndims == 1);
    for (int axis = 0; axis < AF_MAX_DIMS; axis++) {
        slice->start[axis] = chosen.index.item[axis].start;
        slice->step[axis] = chosen.index.item[axis].step;
    }
    return true;
}

/* NULL for NULL. */
static const af_index_t *as_indices(af_index_t *indices, unsigned ndims, const af_seq *sequences)
{
    for (unsigned dim = 0; sequences && dim < ndims && dim < AF_MAX_DIMS; dim++)
        indices[dim] = (af_index_t){.idx.seq = sequences[dim], .isSeq = true};
    return sequences ? indices : NULL;
}

OTHERWISE index_any(af_array *out, af_array in, unsigned ndims, const af_seq *sequences)
{
    af_index_t indices[AF_MAX_DIMS];
    return QUERY_AS("af_index",
                    give_selection(out, cell_of(in), ndims, as_indices(indices, ndims, sequences)));
}

af_err af_index(af_array *out, af_array in, unsigned ndims, const af_seq *sequences)
{
    box box;
    if (!LIKELY(is_handle(in) && read_box(cell_behind(in), ndims, sequences, &box)))
        return index_any(out, in, ndims, sequences);
    kiln_af_cell *cell = cell_behind(in);
    kiln_af_form form = {
        {box.size[3], box.size[2], box.size[1], box.size[0]}, cell->form.device, cell->form.dtype};
    af_err error =
        answer_like(out, kiln_slice_box(cell->value, box.start, box.size), &form, form.dtype, __func__);
    if (error != AF_SUCCESS)
        return error;
    kiln_af_slice *slice = kiln_af_link(*out, cell, ndims == 1);
    for (int axis = 0; axis < AF_MAX_DIMS; axis++) {
        slice->start[axis] = box.start[axis];
        slice->step[axis] = 1;
    }
    return AF_SUCCESS;
}

af_err af_index_gen(af_array *out, af_array in, dim_t ndims, const af_index_t *indices)
{
    return QUERY(give_selection(out, cell_of(in), ndims, indices));
}

static kiln_array *lookup(kiln_array *x, af_array handle, unsigned dim)
{
    kiln_array *mask = dim == 0 && kiln_af_rank(x) == 1
                           ? lone_mask(x, 1, &(af_index_t){.idx.arr = handle}, &(int64_t){0})
                           : NULL;
    if (mask)
        return column_of(kiln_filter(x, mask));
    const kiln_array *positions = value_of(handle);
    if (is_empty(positions))
        return nothing_beside(x, kiln_dtype_of(x));
    if (!valid_dim(dim) ||
        !REQUIRE(kiln_af_is_vector(positions) || kiln_size(positions) == 1, AF_ERR_ARG,
                 "the positions have dimensions %s, and must be a vector", DIMS_TEXT(positions)))
        return NULL;
    return kiln_take(x, read_positions(handle, size_of(x, dim)), axis_of(dim));
}

af_err af_lookup(af_array *out, af_array in, af_array positions, unsigned dim)
{
    return ANSWER_DUE(out, lookup(value_of(in), positions, dim));
}

/* Makes every subscript an array along its own axis, so that NumPy's broadcasting gives the outer product. */
static void cross(selection *chosen)
{
    for (int dim = 0; dim < AF_MAX_DIMS; dim++) {
        kiln_subscript *subscript = &chosen->index.item[axis_of(dim)];
        kiln_shape line = line_along(dim, chosen->form.dims[dim]);
        *subscript = kiln_subscript_array(
            subscript->array ? kiln_reshape(subscript->array, line)
                             : kiln_add(kiln_mul(kiln_af_iota_beside(chosen->array, line), subscript->step),
                                        subscript->start));
    }
}

/* One element serves any selection, and a vector one that is a vector in another direction. */
static kiln_array *fitted(kiln_af_cell *cell, const dim_t *dims)
{
    if (elements_of(cell->form.dims) == 1 || same_sizes(cell->form.dims, dims))
        return narrowest(cell);
    kiln_array *values = value_in(cell);
    for (int dim = 0; dim < AF_MAX_DIMS && kiln_af_is_vector(values); dim++)
        if (kiln_af_equal_shapes(line_along(dim, kiln_size(values)), shape_from(dims)))
            return kiln_reshape(values, shape_from(dims));
    kiln_af_refuse(AF_ERR_SIZE, "the index selects %s, but the values are %s",
                   kiln_af_dims_text(shape_from(dims)).text, DIMS_TEXT(values));
    return NULL;
}

static bool can_take(kiln_af_cell *target, kiln_af_cell *values, bool by_arrays)
{
    if (target->form.dtype == values->form.dtype)
        return true;
    return by_arrays ? kiln_af_same_type(target->value, value_in(values), AF_ERR_ARG)
                     : kiln_af_takes(value_in(values), holds(target->value, COMPLEX) ? ANY_TYPE : REAL,
                                     AF_ERR_TYPE);
}

/* The Rust binding spells `a += b` as an assignment to all of `a`, which needs no write. */
static bool takes_all(const selection *chosen, const kiln_af_cell *target)
{
    bool all = chosen->arrays == 0 && elements_of(chosen->form.dims) == elements_of(target->form.dims);
    for (int axis = 0; all && axis < AF_MAX_DIMS; axis++)
        all = chosen->index.item[axis].start == 0;
    return all;
}

static kiln_array *assigned(kiln_af_cell *target, selection *chosen, kiln_af_cell *source)
{
    if (!can_take(target, source, chosen->arrays > 0))
        return NULL;
    if (chosen->arrays > 1)
        cross(chosen);
    kiln_array *values = fitted(source, chosen->form.dims);
    kiln_array *whole = able_to_hold(chosen->array, values), *changed = NULL;
    if (values && takes_all(chosen, target) && source->form.device == target->form.device)
        changed = kiln_broadcast_to(as_type(values, kiln_dtype_of(whole)), shape_from(chosen->form.dims));
    else if (values)
        changed = kiln_set(whole, chosen->index, values);
    return chosen->array == target->value ? changed : kiln_reshape(changed, shape_from(target->form.dims));
}

/* Whether a write in place is one call of Kiln's, as that to a row or a block usually is. */
static bool is_update(const kiln_af_cell *target, const selection *chosen, const kiln_af_cell *source)
{
    return !kiln_af_this_call.met && chosen->arrays == 0 && chosen->array == target->value &&
           !target->slice.parent && source->form.dtype == target->form.dtype &&
           source->form.device == target->form.device && same_sizes(source->form.dims, chosen->form.dims) &&
           !takes_all(chosen, target);
}

/* Ends an update of the cell's value. A failure leaves it as it was. */
static inline bool changed(kiln_af_cell *cell, kiln_status status)
{
    if (LIKELY(status == KILN_OK))
        kiln_af_forget(cell);
    else
        kiln_recover(cell->value);
    return status == KILN_OK;
}

/* One value under a mask is a choice, which fuses. NULL, with no error, for any other assignment. */
static kiln_array *assigned_by_mask(kiln_array *x, dim_t ndims, const af_index_t *indices,
                                    const kiln_af_cell *values)
{
    bool uniform = is_constant(values) && values->form.dtype == kiln_dtype_of(x) &&
                   values->form.dims[0] == elements_of(values->form.dims);
    int64_t given = values->form.dims[0], count = -1;
    kiln_array *mask = uniform ? lone_mask(x, ndims, indices, &count) : NULL;
    if (mask && given > 1 && count < 0 && kiln_item_i64(kiln_count(mask, KILN_ALL), &count) != KILN_OK)
        kiln_af_fail();
    return mask && (given == 1 || given == count) ? kiln_set(x, KILN_INDEX(mask), values->number) : NULL;
}

static bool assign(af_array *out, af_array lhs, dim_t ndims, const af_index_t *indices, af_array rhs)
{
    kiln_af_cell *target = GIVEN(out) ? cell_of(lhs) : NULL, *source = formed(rhs);
    if (!target || !source)
        return false;
    bool in_place = *out == lhs;
    kiln_array *result =
        is_lone_array(ndims, indices) ? assigned_by_mask(target->value, ndims, indices, source) : NULL;
    if (!result && (elements_of(source->form.dims) == 0 ||
                    (elements_of(target->form.dims) == 0 && any_array(ndims, indices))))
        result = target->value;
    selection chosen;
    if (!result && !read_index(&chosen, target, ndims, indices, false))
        return false;
    kiln_array *variable = target->value;
    if (!result && in_place && is_update(target, &chosen, source))
        return changed(target, kiln_update_at(&variable, &chosen.index,
                                              is_constant(source) ? source->number
                                                                  : kiln_operand_array(narrowest(source))));
    with_scope();
    result = result ? result : assigned(target, &chosen, source);
    return in_place ? kiln_af_write(target, result) : kiln_af_give(out, result);
}

OTHERWISE assign_any(af_array *out, af_array lhs, unsigned ndims, const af_seq *sequences, af_array rhs)
{
    af_index_t indices[AF_MAX_DIMS];
    return QUERY_AS("af_assign_seq", assign(out, lhs, ndims, as_indices(indices, ndims, sequences), rhs));
}

/* Whether plain values fill a box that is less than all of the target. */
static inline bool fills(const kiln_af_cell *source, const box *box, const kiln_af_cell *target)
{
    return plain_type(source) == target->form.dtype && !is_constant(source) &&
           source->form.device == target->form.device &&
           same_sizes(source->form.dims, (dim_t[]){box->size[3], box->size[2], box->size[1], box->size[0]}) &&
           !same_sizes(source->form.dims, target->form.dims);
}

af_err af_assign_seq(af_array *out, af_array lhs, unsigned ndims, const af_seq *sequences, af_array rhs)
{
    box box;
    if (!LIKELY(out && *out == lhs && is_handle(lhs) && is_handle(rhs) && !cell_behind(lhs)->slice.parent &&
                read_box(cell_behind(lhs), ndims, sequences, &box) &&
                fills(cell_behind(rhs), &box, cell_behind(lhs))))
        return assign_any(out, lhs, ndims, sequences, rhs);
    kiln_af_cell *target = cell_behind(lhs);
    kiln_array *variable = target->value;
    return changed(target, kiln_update_box(&variable, box.start, cell_behind(rhs)->value)) ? AF_SUCCESS
                                                                                           : QUERY(false);
}

af_err af_assign_gen(af_array *out, af_array lhs, dim_t ndims, const af_index_t *indices, af_array rhs)
{
    return QUERY(assign(out, lhs, ndims, indices, rhs));
}

af_seq af_make_seq(double begin, double end, double step)
{
    return (af_seq){begin, end, step};
}

static af_index_t *spans(void)
{
    af_index_t *indices = kiln_af_allocate(AF_MAX_DIMS * sizeof *indices);
    for (int dim = 0; indices && dim < AF_MAX_DIMS; dim++)
        indices[dim] = span;
    return indices;
}

af_err af_create_indexers(af_index_t **indexers)
{
    return CALL(PUT(indexers, spans()));
}

af_err af_release_indexers(af_index_t *indexers)
{
    free(indexers);
    return AF_SUCCESS;
}

static bool set_indexer(af_index_t *indexers, dim_t dim, af_index_t index)
{
    return GIVEN(indexers) && valid_dim(dim) && (indexers[dim] = index, true);
}

af_err af_set_array_indexer(af_index_t *indexers, af_array positions, dim_t dim)
{
    return CALL(GIVEN(positions) && set_indexer(indexers, dim, (af_index_t){.idx.arr = positions}));
}

af_err af_set_seq_indexer(af_index_t *indexers, const af_seq *sequence, dim_t dim, bool batch)
{
    return CALL(GIVEN(sequence) && set_indexer(indexers, dim, (af_index_t){{.seq = *sequence}, true, batch}));
}

af_err af_set_seq_param_indexer(af_index_t *indexers, double begin, double end, double step, dim_t dim,
                                bool batch)
{
    return CALL(set_indexer(indexers, dim, (af_index_t){{.seq = {begin, end, step}}, true, batch}));
}
