/* The life of handles and cells. */
#include "convention.h"
#include "device.h"
#include "promise.h"
#include "spare.h"

#include <string.h>

void kiln_af_refuse_handle(af_array array)
{
    if (array)
        kiln_af_refuse(AF_ERR_INVALID_ARRAY, "%p is not an array, or was released", array);
    else
        kiln_af_refuse(AF_ERR_ARG, "an array is NULL");
}

kiln_af_form kiln_af_form_of(const kiln_array *array)
{
    kiln_shape shape = kiln_shape_of(array);
    return (kiln_af_form){{shape.size[3], shape.size[2], shape.size[1], shape.size[0]},
                          kiln_device_of(array),
                          kiln_dtype_of(array)};
}

static unsigned traits_of(kiln_dtype dtype)
{
    return dtype != KILN_I8 ? 0 : i8_is_b8() ? BYTES_OF_B8 : TRUE_S8;
}

static kiln_af_cell *cell_new(const kiln_af_form *form)
{
    kiln_af_cell *cell = take_spare(SPARE_CELL, sizeof *cell);
    if (!cell)
        return NULL;
    atomic_init(&cell->value, NULL);
    cell->narrow = NULL;
    cell->number = kiln_operand_array(NULL);
    atomic_init(&cell->promise, NULL);
    atomic_init(&cell->is_due, false);
    cell->is_positions = false;
    cell->form = *form;
    cell->traits = traits_of(form->dtype);
    atomic_init(&cell->handles, 1);
    atomic_init(&cell->holders, 1);
    cell->slice = NULL;
    atomic_init(&cell->bound, 0);
    atomic_init(&cell->nonzero, -1);
    cell->loan = NULL;
    return cell;
}

/* The only owner needs no locked instruction. */
static bool was_last(atomic_int *count)
{
    return atomic_load(count) == 1 || add_to_count(count, -1) == 1;
}

bool kiln_af_link(kiln_af_cell *cell, kiln_af_cell *parent, bool flat, const kiln_subscript *ranges)
{
    cell->slice = take_spare(SPARE_SLICE, sizeof *cell->slice);
    if (!cell->slice)
        return false;
    cell->slice->parent = parent;
    cell->slice->flat = flat;
    memcpy(cell->slice->ranges, ranges, sizeof cell->slice->ranges);
    add_to_count(&parent->holders, 1);
    return true;
}

void kiln_af_unlink(kiln_af_cell *cell)
{
    if (!cell->slice)
        return;
    if (was_last(&cell->slice->parent->holders))
        give_spare(SPARE_CELL, cell->slice->parent);
    give_spare(SPARE_SLICE, cell->slice);
    cell->slice = NULL;
}

static void cell_release(kiln_af_cell *cell)
{
    if (!was_last(&cell->handles))
        return;
    if (cell->is_due)
        kiln_af_excuse(cell);
    if (cell->promise)
        kiln_af_renounce(cell);
    if (cell->narrow)
        kiln_release(cell->narrow);
    if (cell->value)
        kiln_release(cell->value);
    atomic_store_explicit(&cell->value, NULL, memory_order_relaxed);
    kiln_af_unlink(cell);
    if (was_last(&cell->holders))
        give_spare(SPARE_CELL, cell);
}

/* Consumes a reference to the cell, and passes NULL on. */
static kiln_af_cell *hand_out(af_array *out, kiln_af_cell *cell)
{
    kiln_af_handle *made = cell ? take_spare(SPARE_HANDLE, sizeof *made) : NULL;
    if (made) {
        *made = (kiln_af_handle){cell, LIVE};
        *out = made;
    } else if (cell) {
        cell_release(cell);
    }
    return made ? cell : NULL;
}

static void handle_free(kiln_af_handle *handle)
{
    cell_release(handle->cell);
    handle->mark = 0;
    give_spare(SPARE_HANDLE, handle);
}

kiln_af_cell *kiln_af_give_cell(af_array *out, const kiln_af_form *form)
{
    return GIVEN(out) && !kiln_af_refused() ? hand_out(out, cell_new(form)) : NULL;
}

/* A value that reads lent memory must not wait, or share it. Consumes the handle, and passes NULL on. */
static kiln_array *settled(kiln_array *value)
{
    if (!value || !(kiln_af_this_call.met & LENT) ||
        (kiln_unshare(&value) == KILN_OK && kiln_af_wait(kiln_device_of(value))))
        return value;
    kiln_release(value);
    return NULL;
}

/* Consumes the handle, which no scope owns. */
static bool give(af_array *out, kiln_array *value, const kiln_af_form *form, bool narrow)
{
    value = settled(value);
    kiln_af_cell *cell = value ? kiln_af_give_cell(out, form) : NULL;
    if (!cell) {
        kiln_release(value);
        return false;
    }
    if (narrow)
        cell->narrow = value;
    else
        atomic_init(&cell->value, value);
    return true;
}

bool kiln_af_give_formed(af_array *out, kiln_array *array, const kiln_af_form *form)
{
    return array && give(out, kiln_claim(array), form, false);
}

bool kiln_af_give(af_array *out, kiln_array *array)
{
    if (!array)
        return false;
    kiln_af_form form = kiln_af_form_of(array);
    return give(out, kiln_retain(array), &form, false);
}

bool kiln_af_give_stretched(af_array *out, kiln_array *array, const dim_t *dims)
{
    if (!array)
        return false;
    kiln_af_form form = kiln_af_form_of(array);
    bool narrow = !same_sizes(form.dims, dims);
    if (narrow && !is_ordinary(dims))
        return kiln_af_give(out, kiln_broadcast_to(array, shape_from(dims)));
    memcpy(form.dims, dims, sizeof form.dims);
    return give(out, kiln_retain(array), &form, narrow);
}

bool kiln_af_give_all(int count, af_array *const *outs, kiln_array *const *arrays)
{
    af_array made[3] = {0};
    int done = 0;
    while (done < count && arrays[done] && REQUIRE(outs[done], AF_ERR_ARG, "output %d is NULL", done) &&
           kiln_af_give(&made[done], arrays[done]))
        done++;
    for (int i = 0; i < done; i++) {
        if (done == count)
            *outs[i] = made[i];
        else
            handle_free(made[i]);
    }
    return done == count;
}

/* Two threads that read one cell may both make its value. The first stands. */
kiln_array *kiln_af_realise(kiln_af_cell *cell)
{
    with_scope();
    if (!cell->narrow && !is_constant(cell))
        return kiln_af_fulfil(cell);
    kiln_shape shape = shape_from(cell->form.dims);
    kiln_array *first = NULL;
    kiln_array *made = kiln_retain(
        cell->narrow ? kiln_broadcast_to(cell->narrow, shape)
                     : kiln_af_constant_on(cell->form.device, cell->number, cell->form.dtype, shape));
    if (atomic_compare_exchange_strong(&cell->value, &first, made))
        return made;
    kiln_release(made);
    return first;
}

kiln_af_cell *kiln_af_detach(af_array array)
{
    kiln_af_cell *shared = cell_of(array);
    if (!shared || atomic_load(&shared->handles) == 1)
        return shared;
    kiln_array *value = settled(kiln_retain(shared->value));
    kiln_af_cell *own = value ? cell_new(&shared->form) : NULL;
    if (!own) {
        kiln_release(value);
        return NULL;
    }
    atomic_init(&own->value, value);
    ((kiln_af_handle *)array)->cell = own;
    cell_release(shared);
    return own;
}

void kiln_af_forget(kiln_af_cell *cell)
{
    if (cell->narrow)
        kiln_release(cell->narrow);
    cell->narrow = NULL;
    cell->number = kiln_operand_array(NULL);
    atomic_store_explicit(&cell->bound, 0, memory_order_relaxed);
    atomic_store_explicit(&cell->nonzero, -1, memory_order_relaxed);
}

/* The program's pointer stays good, and sees the change. */
static bool store_in_loan(const kiln_af_cell *cell, const kiln_array *array)
{
    kiln_memory memory;
    return kiln_get_memory(cell->value, &memory) == KILN_OK && kiln_to_memory(array, memory) == KILN_OK &&
           kiln_af_wait(memory.device);
}

bool kiln_af_store(kiln_af_cell *cell, kiln_array *array)
{
    kiln_array *variable = array && !kiln_af_refused() ? value_in(cell) : NULL;
    if (!variable)
        return false;
    kiln_dtype dtype = kiln_dtype_of(array);
    if (cell->traits & LENT && dtype == cell->form.dtype)
        return store_in_loan(cell, array);
    kiln_array *own = kiln_af_this_call.met & LENT ? settled(kiln_retain(array)) : array;
    bool stored = own && kiln_assign(&variable, own) == KILN_OK;
    if (own != array)
        kiln_release(own);
    if (!stored) {
        kiln_recover(variable);
        return false;
    }
    kiln_af_forget(cell);
    cell->form.dtype = dtype;
    cell->traits = traits_of(dtype);
    return true;
}

bool kiln_af_write(kiln_af_cell *cell, kiln_array *array)
{
    while (kiln_af_store(cell, array)) {
        const kiln_af_slice *slice = cell->slice;
        if (!slice || !slice->parent->value)
            return true;
        cell = slice->parent;
        kiln_af_this_call.met |= cell->traits;
        kiln_array *whole = able_to_hold(slice->flat ? column_of(cell->value) : cell->value, array);
        array = kiln_reshape(kiln_set(whole, kiln_index_from(AF_MAX_DIMS, slice->ranges), array),
                             kiln_shape_of(cell->value));
    }
    return false;
}

bool kiln_af_fill(af_array *out, kiln_array *array)
{
    if (!array || !out || !*out)
        return kiln_af_give(out, array);
    const kiln_array *old = value_of(*out);
    return kiln_af_same_dims(old, array, AF_ERR_SIZE) && kiln_af_same_type(old, array, AF_ERR_TYPE) &&
           kiln_af_write(peek(*out), array);
}

static bool retain(af_array *out, kiln_af_cell *cell)
{
    if (!cell || !GIVEN(out))
        return false;
    add_to_count(&cell->handles, 1);
    return hand_out(out, cell) != NULL;
}

af_err af_retain_array(af_array *out, af_array in)
{
    return QUERY(retain(out, peek(in)));
}

af_err af_release_array(af_array array)
{
    if (array && ((kiln_af_handle *)array)->mark != LIVE)
        return QUERY(peek(array));
    if (array)
        handle_free(array);
    return AF_SUCCESS;
}

af_err af_get_data_ref_count(int *count, af_array in)
{
    return QUERY(peek(in) && PUT(count, atomic_load(&peek(in)->handles)));
}
