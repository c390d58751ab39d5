/* Making, reading, writing, evaluating and describing arrays: ArrayFire's group "array". */
#include "convention.h"
#include "device.h"
#include "environment.h"

#include <stdlib.h>

af_err af_create_array(af_array *out, const void *data, unsigned ndims, const dim_t *dims, af_dtype type)
{
    return ANSWER(out, kiln_af_from_host(data, kiln_af_type(type), kiln_af_filled_shape(ndims, dims)));
}

af_err af_create_handle(af_array *out, unsigned ndims, const dim_t *dims, af_dtype type)
{
    return ANSWER(out, kiln_zeros(kiln_af_type(type), kiln_af_shape(ndims, dims)));
}

/* Values never change, so a copy is another cell for the same one. */
af_err af_copy_array(af_array *out, af_array in)
{
    return ANSWER(out, value_of(in));
}

static size_t bytes_of(const kiln_array *x)
{
    return (size_t)kiln_size(x) * kiln_dtype_size(kiln_dtype_of(x));
}

static bool read_all(void *data, const kiln_af_cell *cell)
{
    if (!cell)
        return false;
    size_t bytes = (size_t)elements_of(cell->form.dims) * kiln_dtype_size(cell->form.dtype);
    return bytes == 0 || (GIVEN(data) && kiln_to_host(cell->value, data, bytes) == KILN_OK);
}

af_err af_get_data_ptr(void *data, af_array array)
{
    return QUERY(read_all(data, cell_of(array)));
}

static bool read_first(void *data, const kiln_af_cell *cell)
{
    if (!cell || elements_of(cell->form.dims) == 1)
        return read_all(data, cell);
    return not_empty(cell->value) && GIVEN(data) && with_scope() &&
           kiln_to_host(kiln_slice(cell->value, KILN_INDEX(0, 0, 0, 0)), data,
                        kiln_dtype_size(cell->form.dtype)) == KILN_OK;
}

af_err af_get_scalar(void *value, af_array array)
{
    return QUERY(read_first(value, cell_of(array)));
}

/* A copy of elements that are on the thread's device. */
static kiln_array *from_device(const void *data, kiln_dtype dtype, kiln_shape shape)
{
    kiln_device *device = kiln_get_device();
    kiln_array *copy =
        kiln_share(kiln_wrap(kiln_memory_row_major(device, (void *)data, dtype, shape), NULL, NULL));
    return copy && kiln_unshare(&copy) == KILN_OK && kiln_sync() == KILN_OK ? copy : NULL;
}

/* `x` with its first elements replaced. */
static kiln_array *overwritten(const kiln_array *x, const void *data, size_t bytes, af_source source)
{
    if (!x || !GIVEN(data) ||
        !REQUIRE(source == afHost || source == afDevice, AF_ERR_ARG, "%d is not afHost or afDevice",
                 (int)source))
        return NULL;
    kiln_dtype dtype = kiln_dtype_of(x);
    if (!REQUIRE(bytes <= bytes_of(x) && bytes % kiln_dtype_size(dtype) == 0, AF_ERR_SIZE,
                 "%zu bytes are not whole elements of an array of %zu bytes", bytes, bytes_of(x)))
        return NULL;
    int64_t count = (int64_t)(bytes / kiln_dtype_size(dtype));
    kiln_device *home = kiln_af_visit(kiln_device_of(x));
    kiln_array *fresh =
        !home ? NULL : (source == afHost ? kiln_af_from_host : from_device)(data, dtype, KILN_SHAPE(count));
    kiln_af_come_home(home);
    if (count < kiln_size(x))
        fresh = kiln_set(able_to_hold(kiln_flatten(x), fresh), KILN_INDEX(KILN_UNTIL(count)), fresh);
    return kiln_reshape(fresh, kiln_shape_of(x));
}

af_err af_write_array(af_array array, const void *data, size_t bytes, af_source source)
{
    return CALL(bytes == 0 ||
                kiln_af_write(cell_of(array), overwritten(value_of(array), data, bytes, source)));
}

enum { AT_HAND = 8 };

static bool is_blocking(void)
{
    static atomic_int blocking = -1;
    if (blocking < 0)
        blocking = kiln_af_switch("AF_SYNCHRONOUS_CALLS");
    return blocking;
}

static inline bool evaluate_into(const kiln_array **arrays, int count, const af_array *handles)
{
    for (int i = 0; i < count; i++)
        arrays[i] = narrowest(peek(handles[i]));
    return kiln_eval_list((size_t)count, arrays) == KILN_OK &&
           (!is_blocking() || kiln_af_wait(kiln_device_of(arrays[0])));
}

static bool evaluate(int count, const af_array *handles)
{
    if (count <= 0 || !GIVEN(handles))
        return REQUIRE(count >= 0, AF_ERR_ARG, "the count is %d", count);
    const kiln_array **arrays = kiln_af_allocate((size_t)count * sizeof(kiln_array *));
    bool done = arrays && evaluate_into(arrays, count, handles);
    free(arrays);
    return done;
}

af_err af_eval(af_array in)
{
    const kiln_array *array = NULL;
    return QUERY(evaluate_into(&array, 1, &in));
}

af_err af_eval_multiple(int count, af_array *arrays)
{
    const kiln_array *few[AT_HAND];
    return QUERY(arrays && count > 0 && count <= AT_HAND ? evaluate_into(few, count, arrays)
                                                         : evaluate(count, arrays));
}

/* Only reported back: Kiln evaluates unasked only to keep a graph and its memory bounded. */
static _Thread_local bool manual_evaluation;

af_err af_set_manual_eval_flag(bool flag)
{
    manual_evaluation = flag;
    return AF_SUCCESS;
}

af_err af_get_manual_eval_flag(bool *flag)
{
    return CALL(PUT(flag, manual_evaluation));
}

static inline bool put_dims(dim_t *d0, dim_t *d1, dim_t *d2, dim_t *d3, const kiln_af_cell *cell)
{
    *d0 = cell->form.dims[0], *d1 = cell->form.dims[1], *d2 = cell->form.dims[2], *d3 = cell->form.dims[3];
    return true;
}

OTHERWISE get_dims(dim_t *d0, dim_t *d1, dim_t *d2, dim_t *d3, af_array array)
{
    const kiln_af_cell *cell = NULL;
    return QUERY_AS("af_get_dims", (cell = formed(array)) && GIVEN(d0) && GIVEN(d1) && GIVEN(d2) &&
                                       GIVEN(d3) && put_dims(d0, d1, d2, d3, cell));
}

af_err af_get_dims(dim_t *d0, dim_t *d1, dim_t *d2, dim_t *d3, af_array array)
{
    if (!d0 || !d1 || !d2 || !d3 || !is_handle(array) || cell_behind(array)->is_positions)
        return get_dims(d0, d1, d2, d3, array);
    put_dims(d0, d1, d2, d3, cell_behind(array));
    return AF_SUCCESS;
}

OTHERWISE get_type(af_dtype *result, af_array array)
{
    return QUERY_AS("af_get_type", peek(array) && PUT(result, kiln_af_type_for(peek(array)->form.dtype)));
}

af_err af_get_type(af_dtype *result, af_array array)
{
    if (!result || !is_handle(array) || !plain_type(cell_behind(array)))
        return get_type(result, array);
    *result = cell_behind(array)->form.dtype == KILN_F32 ? f32 : f64;
    return AF_SUCCESS;
}

static bool is_vector(const dim_t *dims)
{
    return elements_of(dims) > 1 && dims[kiln_af_rank_of_dims(dims) - 1] == elements_of(dims);
}

#define PROPERTY(name, type, look, expression)                                                               \
    af_err name(type *result, af_array array)                                                                \
    {                                                                                                        \
        const kiln_af_cell *cell = NULL;                                                                     \
        return QUERY((cell = look(array)) && PUT(result, expression));                                       \
    }
#define DIMS (cell->form.dims)
PROPERTY(af_get_elements, dim_t, formed, elements_of(DIMS))
PROPERTY(af_get_numdims, unsigned, formed, (unsigned)kiln_af_rank_of_dims(DIMS))
PROPERTY(af_is_empty, bool, formed, elements_of(DIMS) == 0)
PROPERTY(af_is_scalar, bool, formed, elements_of(DIMS) == 1)
PROPERTY(af_is_vector, bool, formed, is_vector(DIMS))
PROPERTY(af_is_column, bool, formed, is_vector(DIMS) && DIMS[0] > 1)
PROPERTY(af_is_row, bool, formed, is_vector(DIMS) && DIMS[1] > 1)
PROPERTY(af_is_sparse, bool, peek, false)

#define TYPE_TEST(name, types)                                                                               \
    PROPERTY(name, bool, peek, is_among(cell->traits &BYTES_OF_B8 ? KILN_BOOL : cell->form.dtype, types))
TYPE_TEST(af_is_complex, COMPLEX)
TYPE_TEST(af_is_real, REAL)
TYPE_TEST(af_is_double, TYPE(F64) | TYPE(C128))
TYPE_TEST(af_is_single, TYPE(F32) | TYPE(C64))
TYPE_TEST(af_is_half, TYPE(F16))
TYPE_TEST(af_is_realfloating, FLOAT)
TYPE_TEST(af_is_floating, INEXACT)
TYPE_TEST(af_is_integer, INTEGER)
TYPE_TEST(af_is_bool, TYPE(BOOL))

af_err af_get_size_of(size_t *size, af_dtype type)
{
    return CALL(PUT(size, kiln_dtype_size(kiln_af_type(type))));
}

/* ArrayFire's template for a new function, which adds its argument to itself. */
af_err af_example_function(af_array *out, af_array in, af_someenum_t parameter)
{
    (void)parameter;
    return ANSWER(out, kiln_add(value_of(in), value_of(in)));
}
