/* Device pointers that the program holds or hands over, and the figures on memory. */
#include "convention.h"
#include "device.h"
#include "native.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

/* Memory that the program holds a pointer to. It outlives the array that it came from. */
typedef struct loan {
    void *pointer;
    kiln_array *keeper;
    bool allocated; /* by af_alloc_device, for af_device_array to take over */
} loan;

static void *loans;
static pthread_mutex_t loans_lock = PTHREAD_MUTEX_INITIALIZER;

/* Kiln's pool has size classes of its own, so this is only reported back. */
static atomic_size_t step_bytes = 1024;

static int compare_loans(const void *a, const void *b)
{
    uintptr_t left = (uintptr_t)((const loan *)a)->pointer, right = (uintptr_t)((const loan *)b)->pointer;
    return (left > right) - (left < right);
}

/* Takes a loan out of the table, for the caller to end or to put back. */
static loan *take_loan(void *pointer)
{
    const loan key = {.pointer = pointer};
    pthread_mutex_lock(&loans_lock);
    loan *const *place = tfind(&key, &loans, compare_loans);
    loan *found = place ? *place : NULL;
    tdelete(&key, &loans, compare_loans);
    pthread_mutex_unlock(&loans_lock);
    return found;
}

static bool end_loan(loan *ended)
{
    if (ended)
        kiln_release(ended->keeper);
    free(ended);
    return ended != NULL;
}

static loan *put_loan(loan *made)
{
    pthread_mutex_lock(&loans_lock);
    loan *const *place = tsearch(made, &loans, compare_loans);
    bool entered = place && *place == made;
    pthread_mutex_unlock(&loans_lock);
    if (REQUIRE(entered, AF_ERR_NO_MEM, "the pointer could not be recorded"))
        return made;
    end_loan(made);
    return NULL;
}

/* Gives the variable memory of its own, finishes writing it, and lends it. */
static loan *lend(kiln_array **variable, bool allocated)
{
    kiln_memory memory;
    if (kiln_unshare(variable) != KILN_OK || kiln_get_memory(*variable, &memory) != KILN_OK ||
        !kiln_af_wait(memory.device))
        return NULL;
    loan *made = kiln_af_allocate(sizeof *made);
    if (!made)
        return NULL;
    *made = (loan){memory.handle, kiln_retain(*variable), allocated};
    end_loan(take_loan(memory.handle));
    return put_loan(made);
}

static kiln_af_cell *locked(af_array array)
{
    kiln_af_cell *cell = cell_of(array);
    if (!cell || (cell->traits & LENT && handles_to(cell) == 1) || is_empty(cell->value))
        return cell;
    cell = kiln_af_detach(array);
    if (!cell)
        return NULL;
    kiln_af_forget(cell);
    kiln_array *variable = cell->value;
    const loan *made = lend(&variable, false);
    if (!made)
        return NULL;
    if (cell->loan != made->pointer)
        end_loan(take_loan(cell->loan));
    cell->loan = made->pointer;
    cell->traits |= LENT;
    reassess(cell);
    kiln_af_unlink(cell);
    return cell;
}

static bool unlock(kiln_af_cell *cell)
{
    if (!cell)
        return false;
    end_loan(take_loan(cell->loan));
    cell->loan = NULL;
    cell->traits &= ~(unsigned)LENT;
    reassess(cell);
    return true;
}

static bool put_loan_of(void **pointer, const kiln_af_cell *cell)
{
    return cell && kiln_af_wait(kiln_device_of(cell->value)) && PUT(pointer, cell->loan);
}

af_err af_get_device_ptr(void **pointer, af_array array)
{
    return CALL(GIVEN(pointer) && put_loan_of(pointer, locked(array)));
}

#define LOCKS(lock, unlock_name)                                                                             \
    af_err lock(af_array array)                                                                              \
    {                                                                                                        \
        return CALL(locked(array));                                                                          \
    }                                                                                                        \
    af_err unlock_name(af_array array)                                                                       \
    {                                                                                                        \
        return CALL(unlock(cell_of(array)));                                                                 \
    }
LOCKS(af_lock_array, af_unlock_array)
LOCKS(af_lock_device_ptr, af_unlock_device_ptr)

af_err af_is_locked_array(bool *result, af_array array)
{
    return CALL(cell_of(array) && PUT(result, cell_of(array)->loan != NULL));
}

/* The first form of the call gives OpenCL programs a cl::Buffer *, which is a pointer to a cl_mem. */
static bool allocate(void **pointer, dim_t bytes, bool first_form)
{
    if (!GIVEN(pointer) || bytes == 0)
        return PUT(pointer, NULL);
    kiln_array *memory = kiln_zeros(KILN_U8, kiln_af_shape(1, &bytes));
    loan *made = memory ? lend(&memory, true) : NULL;
    bool boxed = first_form && kiln_af_backend_of(kiln_device_of(memory)) == AF_BACKEND_OPENCL;
    return made && PUT(pointer, boxed ? (void *)&made->pointer : made->pointer);
}

af_err af_alloc_device(void **pointer, dim_t bytes)
{
    return CALL(allocate(pointer, bytes, true));
}

af_err af_alloc_device_v2(void **pointer, dim_t bytes)
{
    return CALL(allocate(pointer, bytes, false));
}

/* A pointer that is not on loan is one that an array has taken over, and frees. */
af_err af_free_device_v2(void *pointer)
{
    end_loan(take_loan(pointer));
    return AF_SUCCESS;
}

static bool free_first_form(void *pointer)
{
    if (pointer && !end_loan(take_loan(pointer)) && kiln_af_backend_of(kiln_af_device()) == AF_BACKEND_OPENCL)
        end_loan(take_loan(*(void **)pointer));
    return true;
}

af_err af_free_device(void *pointer)
{
    return CALL(free_first_form(pointer));
}

static bool allocate_host(void **pointer, dim_t bytes)
{
    return REQUIRE(bytes >= 0, AF_ERR_SIZE, "the size is %lld", bytes) &&
           PUT(pointer, kiln_af_allocate((size_t)bytes));
}

/* Pinned memory is plain host memory. */
#define HOST_MEMORY(allocate_name, free_name)                                                                \
    af_err allocate_name(void **pointer, dim_t bytes)                                                        \
    {                                                                                                        \
        return CALL(allocate_host(pointer, bytes));                                                          \
    }                                                                                                        \
    af_err free_name(void *pointer)                                                                          \
    {                                                                                                        \
        free(pointer);                                                                                       \
        return AF_SUCCESS;                                                                                   \
    }
HOST_MEMORY(af_alloc_host, af_free_host)
HOST_MEMORY(af_alloc_pinned, af_free_pinned)

/* Memory under an array: another array's, or with no keeper, the program's to be freed. */
typedef struct tenancy {
    kiln_device *device;
    void *pointer;
    kiln_array *keeper;
} tenancy;

static void end_tenancy(void *context)
{
    tenancy *ended = context;
    if (!ended->keeper && ended->pointer)
        kiln_af_free_native(ended->device, ended->pointer);
    kiln_release(ended->keeper);
    free(ended);
}

/* An array over the memory of `keeper`, or if that is NULL, over memory that it owns from here on. */
static kiln_array *over(kiln_memory memory, const kiln_array *keeper)
{
    tenancy *made = kiln_af_allocate(sizeof *made);
    if (!made)
        return NULL;
    *made = (tenancy){memory.device, NULL, keeper ? kiln_retain(keeper) : NULL};
    /* Kiln would fold the offset into the pointer. As the stride of one more axis it stays an offset. */
    memory.shape.size[AF_MAX_DIMS] = 2;
    memory.stride[AF_MAX_DIMS] = memory.offset;
    memory.shape.rank++;
    memory.offset = 0;
    kiln_array *both = kiln_wrap(memory, end_tenancy, made);
    if (both)
        made->pointer = memory.handle;
    return kiln_slice(both, KILN_INDEX(KILN_ELLIPSIS, 1));
}

/* How many elements lie between the start of the memory and the end of the array, or -1 on overflow. */
static int64_t reach_of(const kiln_memory *memory)
{
    int64_t reach = memory->offset;
    for (int axis = 0; axis < AF_MAX_DIMS; axis++) {
        int64_t span = 0;
        if (__builtin_mul_overflow(memory->stride[axis], memory->shape.size[axis] - 1, &span) ||
            __builtin_add_overflow(reach, span, &reach) || reach == INT64_MAX)
            return -1;
    }
    return reach + 1;
}

static kiln_array *adopted(kiln_memory memory)
{
    if (memory.shape.rank < 0 || kiln_af_refused() || !GIVEN(memory.handle))
        return NULL;
    int64_t reach = reach_of(&memory);
    if (!REQUIRE(reach > 0, AF_ERR_SIZE, "dimensions %s are empty or too large",
                 kiln_af_dims_text(memory.shape).text))
        return NULL;
    loan *known = take_loan(memory.handle);
    if (!known)
        return over(memory, NULL);
    size_t bytes = (size_t)kiln_size(known->keeper) * kiln_dtype_size(kiln_dtype_of(known->keeper));
    bool fits = !known->allocated || REQUIRE((size_t)reach <= bytes / kiln_dtype_size(memory.dtype),
                                             AF_ERR_SIZE, "dimensions %s do not fit the %zu bytes there",
                                             kiln_af_dims_text(memory.shape).text, bytes);
    kiln_array *array = fits ? over(memory, known->keeper) : NULL;
    if (array && known->allocated)
        end_loan(known);
    else
        put_loan(known);
    return array;
}

af_err af_device_array(af_array *out, void *data, unsigned ndims, const dim_t *dims, af_dtype type)
{
    return ANSWER(out, adopted(kiln_memory_row_major(kiln_af_device(), data, kiln_af_type(type),
                                                     kiln_af_shape(ndims, dims))));
}

static kiln_array *strided(const void *data, dim_t offset, unsigned ndims, kiln_shape shape,
                           const dim_t *strides, kiln_dtype dtype, af_source source)
{
    if (shape.rank < 0 || !GIVEN(data) || !GIVEN(strides) || kiln_af_refused() ||
        !REQUIRE(ndims > 0 && offset >= 0 && strides[0] == 1, AF_ERR_ARG,
                 "there must be a dimension, an offset from 0 up, and a first stride of 1"))
        return NULL;
    kiln_memory memory = {kiln_af_device(), (void *)data, dtype, shape, offset, {0}};
    for (unsigned dim = 0; dim < ndims; dim++) {
        if (!REQUIRE(strides[dim] > 0, AF_ERR_ARG, "stride %u is %lld, but must be above 0", dim,
                     strides[dim]))
            return NULL;
        memory.stride[axis_of(dim)] = strides[dim];
    }
    if (source == afDevice)
        return adopted(memory);
    kiln_array *copy = kiln_from_host(data, dtype, KILN_SHAPE(reach_of(&memory)));
    kiln_memory stored;
    if (kiln_get_memory(copy, &stored) != KILN_OK)
        return NULL;
    memory.handle = stored.handle;
    return over(memory, copy);
}

af_err af_create_strided_array(af_array *out, const void *data, dim_t offset, unsigned ndims,
                               const dim_t *dims, const dim_t *strides, af_dtype type, af_source source)
{
    af_err status = ANSWER(
        out, strided(data, offset, ndims, kiln_af_shape(ndims, dims), strides, kiln_af_type(type), source));
    if (status == AF_SUCCESS)
        cell_behind(*out)->is_strided = true;
    return status;
}

/* Where the elements are, in a layout that ArrayFire could have made: no broadcast, no transpose, and no
 * result that lies in the order of its operands. `linear` receives whether they lie in order with no gaps. */
static bool locate(af_array array, kiln_memory *memory, bool *linear)
{
    kiln_af_cell *cell = cell_of(array);
    if (!cell || kiln_get_memory(cell->value, memory) != KILN_OK)
        return false;
    /* A dimension of size 1 has the stride that it has in the parent, if this lies in the parent's memory. */
    const kiln_af_cell *parent = cell->slice.parent && !cell->slice.flat ? cell->slice.parent : NULL;
    const kiln_af_cell *whole = parent && memory->stride[axis_of(1)] == parent->form.dims[0] ? parent : cell;
    int64_t spanned = 1;
    bool ascending = true, any_order = cell->is_strided || cell->slice.parent;
    int64_t next = 1, least = 1;
    *linear = true;
    for (int axis = AF_MAX_DIMS - 1; axis >= 0; axis--) {
        bool unit = memory->shape.size[axis] <= 1 || is_empty(cell->value);
        memory->stride[axis] = unit ? spanned : memory->stride[axis];
        *linear &= unit || memory->stride[axis] == next;
        ascending &= axis == axis_of(0) ? memory->stride[axis] == 1 : memory->stride[axis] > 0;
        ascending &= unit || any_order || memory->stride[axis] >= least;
        least = unit ? least : memory->stride[axis];
        next *= memory->shape.size[axis];
        spanned = memory->stride[axis] * whole->form.dims[axis_of(axis)];
    }
    return ascending || (kiln_af_store(cell, kiln_contiguous(cell->value)) && locate(array, memory, linear));
}

af_err af_get_strides(dim_t *s0, dim_t *s1, dim_t *s2, dim_t *s3, af_array array)
{
    kiln_memory memory;
    bool linear = false;
    return CALL(locate(array, &memory, &linear) && PUT(s0, memory.stride[3]) && PUT(s1, memory.stride[2]) &&
                PUT(s2, memory.stride[1]) && PUT(s3, memory.stride[0]));
}

static size_t allocated_bytes(const kiln_memory *memory)
{
    int64_t reach = reach_of(memory);
    size_t step = step_bytes, bytes = (size_t)(reach > 0 ? reach : 0) * kiln_dtype_size(memory->dtype);
    return (bytes + step - 1) / step * step;
}

#define LAYOUT(name, type, expression)                                                                       \
    af_err name(type *result, af_array array)                                                                \
    {                                                                                                        \
        kiln_memory memory;                                                                                  \
        bool linear = false;                                                                                 \
        return CALL(locate(array, &memory, &linear) && PUT(result, expression));                             \
    }
LAYOUT(af_get_offset, dim_t, memory.offset)
LAYOUT(af_is_linear, bool, linear)
LAYOUT(af_get_allocated_bytes, size_t, allocated_bytes(&memory))

af_err af_get_raw_ptr(void **pointer, af_array array)
{
    kiln_memory memory;
    bool linear = false;
    return CALL(locate(array, &memory, &linear) && kiln_af_wait(memory.device) &&
                PUT(pointer, memory.handle));
}

af_err af_is_owner(bool *result, af_array array)
{
    return CALL(cell_of(array) && PUT(result, !cell_of(array)->slice.parent));
}

af_err af_device_gc(void)
{
    return CALL(kiln_af_device() && (kiln_device_empty_pool(kiln_af_device()), true));
}

static bool put_usage(size_t *all_bytes, size_t *all_buffers, size_t *used_bytes, size_t *used_buffers)
{
    kiln_memory_usage usage = kiln_device_memory(kiln_af_device());
    size_t *const outs[] = {all_bytes, all_buffers, used_bytes, used_buffers};
    const uint64_t figures[] = {usage.used_bytes + usage.pooled_bytes,
                                usage.used_buffers + usage.pooled_buffers, usage.used_bytes,
                                usage.used_buffers};
    for (size_t i = 0; i < COUNT_OF(outs); i++)
        if (outs[i])
            *outs[i] = figures[i];
    return true;
}

af_err af_device_mem_info(size_t *all_bytes, size_t *all_buffers, size_t *used_bytes, size_t *used_buffers)
{
    return CALL(kiln_af_device() && put_usage(all_bytes, all_buffers, used_bytes, used_buffers));
}

static bool print_usage(const char *title, kiln_device *device)
{
    if (!device)
        return false;
    kiln_memory_usage usage = kiln_device_memory(device);
    printf("%s\nin use: %zu bytes in %zu buffers\npooled: %zu bytes in %zu buffers\n", title ? title : "",
           (size_t)usage.used_bytes, (size_t)usage.used_buffers, (size_t)usage.pooled_bytes,
           (size_t)usage.pooled_buffers);
    return true;
}

af_err af_print_mem_info(const char *title, int device)
{
    return CALL(print_usage(title, device == -1 ? kiln_af_device() : kiln_af_device_numbered(device)));
}

af_err af_set_mem_step_size(size_t bytes)
{
    return CALL(REQUIRE(bytes > 0, AF_ERR_ARG, "the step is 0") && (atomic_store(&step_bytes, bytes), true));
}

af_err af_get_mem_step_size(size_t *bytes)
{
    return CALL(PUT(bytes, step_bytes));
}
