/* The life of handles and cells. */
#include "convention.h"
#include "device.h"
#include "promise.h"
#include "spare.h"

#include <string.h>
#include <sys/single_threaded.h>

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

/* Returns the claims before. One thread needs no locked instruction. */
static inline uint64_t add_claims(kiln_af_cell *cell, uint64_t change)
{
    if (!__libc_single_threaded)
        return atomic_fetch_add(&cell->claims, change);
    uint64_t before = atomic_load_explicit(&cell->claims, memory_order_relaxed);
    atomic_store_explicit(&cell->claims, before + change, memory_order_relaxed);
    return before;
}

static inline uint64_t claims_of(const kiln_af_cell *cell)
{
    return atomic_load_explicit(&cell->claims, memory_order_acquire);
}

/* Nor does the only holder. */
static inline void let_go(kiln_af_cell *cell, uint64_t claims)
{
    if (claims_of(cell) == claims || add_claims(cell, -claims) == claims)
        give_spare((kiln_af_handle *)((char *)cell - offsetof(kiln_af_handle, own)));
}

void kiln_af_link(af_array made, kiln_af_cell *parent, bool flat, const kiln_subscript *ranges)
{
    kiln_af_cell *cell = cell_behind(made);
    complicate(made);
    cell->slice.parent = parent;
    cell->slice.flat = flat;
    for (int axis = 0; axis < AF_MAX_DIMS; axis++) {
        cell->slice.start[axis] = ranges[axis].start;
        cell->slice.step[axis] = ranges[axis].step;
    }
    add_claims(parent, ONE_HOLD);
}

void kiln_af_unlink(kiln_af_cell *cell)
{
    if (cell->slice.parent)
        let_go(cell->slice.parent, ONE_HOLD);
    cell->slice.parent = NULL;
}

static void cell_empty(kiln_af_cell *cell)
{
    if (cell->due)
        kiln_af_excuse(cell);
    if (cell->promise)
        kiln_af_renounce(cell);
    if (cell->narrow)
        kiln_release(cell->narrow);
    if (cell->value)
        kiln_release(cell->value);
    atomic_store_explicit(&cell->value, NULL, memory_order_relaxed);
    kiln_af_unlink(cell);
}

/* Gives up one handle's claim and `holds`, and the cell's contents with its last handle. */
static inline void cell_release(kiln_af_cell *cell, uint64_t holds)
{
    uint64_t left = ONE_HANDLE + holds;
    if (handles_to(cell) > 1) {
        if (add_claims(cell, -left) % ONE_HOLD > 1)
            return;
        left = 0;
    }
    cell_empty(cell);
    let_go(cell, left + ONE_HOLD);
}

static void handle_free(kiln_af_handle *handle)
{
    bool at_home = handle->cell == &handle->own;
    handle->mark = 0;
    cell_release(handle->cell, at_home ? ONE_HOLD : 0);
    if (!at_home)
        let_go(&handle->own, ONE_HOLD);
}

static inline kiln_af_cell *give_cell(af_array *out, const kiln_af_form *form)
{
    kiln_af_handle *made = GIVEN(out) && !kiln_af_refused() ? allocate_handle() : NULL;
    if (!made)
        return NULL;
    kiln_af_cell *cell = open_handle(made);
    cell->form = *form;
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

af_err kiln_af_answer_unspared(af_array *out, kiln_array *array, const kiln_af_cell *like, kiln_dtype dtype,
                               const char *function)
{
    kiln_af_form form = like->form;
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
    handle->mark = LIVE;
    unused->mark = 0;
    add_claims(handle->cell, -ONE_HOLD);
    cell_release(shared, 0);
    return handle->cell;
}

void kiln_af_forget(kiln_af_cell *cell)
{
    if (cell->narrow)
        kiln_release(cell->narrow);
    cell->narrow = NULL;
    cell->number = kiln_operand_array(NULL);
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

bool kiln_af_update(kiln_af_cell *cell, const kiln_index *index, kiln_operand values)
{
    kiln_array *variable = cell->value;
    if (kiln_update_at(&variable, index, values) != KILN_OK) {
        kiln_recover(variable);
        return false;
    }
    kiln_af_forget(cell);
    return true;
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
    add_claims(cell, ONE_HANDLE);
    made->cell = cell;
    made->mark = LIVE;
    atomic_init(&made->own.claims, ONE_HOLD);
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

OTHERWISE release(af_array array)
{
    if (is_handle(array))
        handle_free(array);
    else if (array)
        return QUERY_AS("af_release_array", peek(array));
    return AF_SUCCESS;
}

af_err af_release_array(af_array array)
{
    kiln_af_handle *handle = array;
    if (!handle || handle->mark != SIMPLE || claims_of(&handle->own) != ONE_HANDLE + 2 * ONE_HOLD ||
        kiln_af_spare.room == 0)
        return release(array);
    kiln_array *value = handle->own.value;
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
