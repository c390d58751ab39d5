/* The life of handles and cells. */
#include "convention.h"
#include "device.h"
#include "promise.h"
#include "spare.h"

#include <string.h>

_Static_assert(KILN_OPERAND_ARRAY == 0 && KILN_BOOL == 0, "a blank cell is neither a constant nor plain");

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

static unsigned traits_of(const kiln_af_form *form)
{
    unsigned of_type = form->dtype != KILN_I8 ? 0 : i8_is_b8() ? BYTES_OF_B8 : TRUE_S8;
    return of_type | (elements_of(form->dims) == 0 ? MAYBE_EMPTY : 0);
}

/* NULL, with an error, on failure. */
static inline kiln_af_handle *allocate_handle(void)
{
    kiln_af_handle *spare = take_spare();
    return spare ? spare : kiln_af_allocate(sizeof *spare);
}

/* The only holder needs no atomic operation. */
static inline void let_go(kiln_af_cell *cell, uint64_t claims)
{
    if (claims_of(cell) == claims || kiln_atomic_add(&cell->claims, -claims) == claims)
        give_spare((kiln_af_handle *)((char *)cell - offsetof(kiln_af_handle, own)));
}

kiln_af_slice *kiln_af_link(af_array made, kiln_af_cell *parent, bool flat)
{
    kiln_af_slice *slice = &cell_behind(made)->slice;
    complicate(made);
    slice->parent = parent;
    slice->flat = flat;
    kiln_atomic_add(&parent->claims, ONE_HOLD);
    return slice;
}

static inline void unlink_slice(kiln_af_cell *cell)
{
    if (cell->slice.parent)
        let_go(cell->slice.parent, ONE_HOLD);
    cell->slice.parent = NULL;
}

void kiln_af_unlink(kiln_af_cell *cell)
{
    unlink_slice(cell);
}

static __attribute__((noinline)) void undo_complications(kiln_af_cell *cell)
{
    if (cell->due)
        kiln_af_excuse(cell);
    if (cell->promise)
        kiln_af_renounce(cell);
    kiln_release(cell->narrow);
}

/* Empties a cell that has lost its last handle, and gives up `claims` on it. */
static inline void cell_end(kiln_af_cell *cell, uint64_t claims)
{
    if (!LIKELY(!cell->due && plain_type(cell)))
        undo_complications(cell);
    kiln_array *value = cell->value;
    atomic_store_explicit(&cell->value, NULL, memory_order_relaxed);
    unlink_slice(cell);
    let_go(cell, claims);
    kiln_release(value);
}

/* Gives up one handle's claim and `holds`, and the cell's contents with its last handle. */
static inline void cell_release(kiln_af_cell *cell, uint64_t holds)
{
    if (handles_to(cell) == 1)
        cell_end(cell, ONE_HANDLE + holds + ONE_HOLD);
    else if (kiln_atomic_add(&cell->claims, -(ONE_HANDLE + holds)) % ONE_HOLD == 1)
        cell_end(cell, ONE_HOLD);
}

static inline void handle_free(kiln_af_handle *handle)
{
    kiln_af_cell *cell = handle->cell;
    bool at_home = cell == &handle->own;
    handle->mark = 0;
    if (!at_home)
        let_go(&handle->own, ONE_HOLD);
    cell_release(cell, at_home ? ONE_HOLD : 0);
}

static inline kiln_af_cell *give_cell(af_array *out, const kiln_af_form *form)
{
    kiln_af_handle *made = GIVEN(out) && !kiln_af_refused() ? allocate_handle() : NULL;
    if (!made)
        return NULL;
    kiln_af_cell *cell = open_handle(made);
    set_form(&cell->form, form, form->dtype);
    cell->traits = traits_of(form);
    *out = made;
    return cell;
}

kiln_af_cell *kiln_af_give_cell(af_array *out, const kiln_af_form *form)
{
    return give_cell(out, form);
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
    value = kiln_af_this_call.met & LENT ? settled(value) : value;
    kiln_af_cell *cell = value ? give_cell(out, form) : NULL;
    if (!cell) {
        kiln_release(value);
        return false;
    }
    if (narrow) {
        cell->narrow = value;
        complicate(*out);
    } else {
        atomic_init(&cell->value, value);
        reassess(cell);
    }
    return true;
}

bool kiln_af_give_formed(af_array *out, kiln_array *array, const kiln_af_form *form)
{
    return array && give(out, kiln_claim(array), form, false);
}

af_err kiln_af_answer_unspared(af_array *out, kiln_array *array, kiln_af_form form, kiln_dtype dtype,
                               const char *function)
{
    form.dtype = dtype;
    return QUERY_AS(function, kiln_af_give_formed(out, array, &form));
}

bool kiln_af_give_narrow(af_array *out, const kiln_array *array, const kiln_af_form *form)
{
    return array && give(out, kiln_retain(array), form, true);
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
    if (!shared || handles_to(shared) == 1)
        return shared;
    af_array made = NULL;
    if (!give(&made, kiln_retain(shared->value), &shared->form, false))
        return NULL;
    kiln_af_handle *handle = array, *unused = made;
    handle->cell = &unused->own;
    handle->complicated = true;
    unused->mark = 0;
    kiln_atomic_add(&handle->cell->claims, -ONE_HOLD);
    cell_release(shared, 0);
    return handle->cell;
}

void kiln_af_forget(kiln_af_cell *cell)
{
    if (cell->narrow)
        kiln_release(cell->narrow);
    cell->narrow = NULL;
    cell->number = kiln_operand_array(cell->value);
    atomic_store_explicit(&cell->bound, 0, memory_order_relaxed);
    atomic_store_explicit(&cell->counted, 0, memory_order_relaxed);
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
    cell->traits = traits_of(&cell->form);
    reassess(cell);
    return true;
}

bool kiln_af_write(kiln_af_cell *cell, kiln_array *array)
{
    while (kiln_af_store(cell, array)) {
        const kiln_af_slice *slice = &cell->slice;
        if (!slice->parent || !slice->parent->value)
            return true;
        kiln_index index = {.count = AF_MAX_DIMS};
        for (int axis = 0; axis < AF_MAX_DIMS; axis++)
            index.item[axis] =
                range_of(slice->start[axis], cell->form.dims[axis_of(axis)], slice->step[axis]);
        cell = slice->parent;
        kiln_af_this_call.met |= cell->traits;
        kiln_array *whole = able_to_hold(slice->flat ? column_of(cell->value) : cell->value, array);
        array = kiln_reshape(kiln_set(whole, index, array), kiln_shape_of(cell->value));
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

static inline bool retain(af_array *out, kiln_af_cell *cell, kiln_af_handle *made)
{
    if (!made)
        return false;
    kiln_atomic_add(&cell->claims, ONE_HANDLE);
    made->cell = cell;
    made->mark = LIVE;
    made->complicated = true;
    made->own.claims = ONE_HOLD;
    *out = made;
    return true;
}

OTHERWISE retain_any(af_array *out, af_array in)
{
    kiln_af_cell *cell = NULL;
    return QUERY_AS("af_retain_array",
                    (cell = peek(in)) && GIVEN(out) && retain(out, cell, allocate_handle()));
}

af_err af_retain_array(af_array *out, af_array in)
{
    if (!out || !is_handle(in) || !kiln_af_spare.first)
        return retain_any(out, in);
    retain(out, cell_behind(in), take_spare());
    return AF_SUCCESS;
}

OTHERWISE refuse_release(af_array array)
{
    return array ? QUERY_AS("af_release_array", peek(array)) : AF_SUCCESS;
}

OTHERWISE release(af_array array)
{
    handle_free(array);
    return AF_SUCCESS;
}

af_err af_release_array(af_array array)
{
    kiln_af_handle *handle = array;
    if (!is_handle(handle))
        return refuse_release(array);
    if (!LIKELY(!handle->complicated && claims_of(&handle->own) == ONE_HANDLE + 2 * ONE_HOLD &&
                kiln_af_spare.room > 0))
        return release(array);
    /* Only now, since another handle's thread may have made the value before it let go. */
    kiln_array *value = atomic_load_explicit(&handle->own.value, memory_order_relaxed);
    handle->mark = 0;
    give_spare(handle);
    if (value)
        kiln_release(value);
    return AF_SUCCESS;
}

af_err af_get_data_ref_count(int *count, af_array in)
{
    return QUERY(peek(in) && PUT(count, handles_to(peek(in))));
}
