/* Arrays over other code's memory, their own memory for other code, and moves between devices. */
#include "ops/exchange.h"

#include "base/error.h"
#include "ops/host.h"

#include <kiln/create.h>

#include <stdlib.h>

static size_t bytes_of(const kiln_node *node)
{
    return (size_t)node->count * kiln_dtypes[node->dtype].size;
}

/* Through host memory: that of either device if it has any. */
static kiln_status transfer(kiln_node *source, kiln_node *target)
{
    size_t bytes = bytes_of(source);
    kiln_buffer *to = target->storage.buffer;
    if (target->device->info.host_memory)
        return kiln_host_read(source, to->memory);
    source = kiln_eval_contiguous(kiln_node_retain(source));
    if (!source)
        return kiln_failure_code();
    kiln_status status = KILN_OK;
    if (source->device->info.host_memory) {
        const char *from = source->storage.buffer->memory;
        status =
            kiln_buffer_write(to, 0, from + source->storage.offset * kiln_dtypes[source->dtype].size, bytes);
    } else {
        void *between = malloc(bytes + 1);
        status = between ? kiln_host_read(source, between) : kiln_fail_memory();
        if (status == KILN_OK)
            status = kiln_buffer_write(to, 0, between, bytes);
        free(between);
    }
    kiln_node_release(source);
    return status;
}

kiln_array *kiln_to_device(const kiln_array *array, kiln_device *device)
{
    kiln_node *source = kiln_handle_peek("to_device", array);
    if (source && !device)
        kiln_fail_null("to_device");
    if (!source || !device)
        return NULL;
    if (source->device == device)
        return kiln_share(array);
    kiln_node *target = kiln_node_allocate(device, source->dtype, &source->shape);
    if (target && transfer(source, target) != KILN_OK) {
        kiln_node_release(target);
        return NULL;
    }
    return kiln_result(target);
}

kiln_node *kiln_node_from_start(kiln_node *node)
{
    node = kiln_eval_contiguous(node);
    return node && (node->storage.offset != 0 || node->storage.buffer->unaligned) ? kiln_eval_copy(node)
                                                                                  : node;
}

kiln_array *kiln_contiguous(const kiln_array *array)
{
    return kiln_result(kiln_node_from_start(kiln_handle_node("contiguous", array)));
}

kiln_status kiln_unshare(kiln_array **variable)
{
    kiln_node *node = kiln_handle_peek("unshare", variable ? *variable : NULL);
    if (!node || kiln_eval_in_rows(1, &node) != KILN_OK)
        return kiln_failure_code();
    const kiln_buffer *buffer = node->storage.buffer;
    if (node->references == 1 && buffer->references == 1 && !buffer->borrowed && node->storage.offset == 0 &&
        kiln_node_is_contiguous(node))
        return KILN_OK;
    kiln_node *copy = kiln_eval_copy(kiln_node_retain(node));
    return copy ? kiln_handle_assign(variable, copy) : kiln_failure_code();
}

kiln_status kiln_to_memory(const kiln_array *array, kiln_memory memory)
{
    kiln_node *value = kiln_handle_peek("to_memory", array);
    kiln_array *over = value ? kiln_wrap(memory, NULL, NULL) : NULL;
    kiln_node *target = kiln_handle_peek("to_memory", over), *copy = NULL;
    if (!value || !target)
        return kiln_failure_code();
    if (target->dtype != value->dtype || !kiln_shape_equal(&target->shape, &value->shape))
        kiln_fail(target->dtype != value->dtype ? KILN_ERROR_TYPE : KILN_ERROR_SHAPE,
                  "to_memory: the array is %s of shape %s, but the memory holds %s of shape %s",
                  kiln_dtype_name(value->dtype), kiln_shape_text(&value->shape).text,
                  kiln_dtype_name(target->dtype), kiln_shape_text(&target->shape).text);
    else
        copy = kiln_eval_copy(kiln_node_retain(value)); /* since it may read the target */
    kiln_status status = kiln_eval_into(target, copy);
    kiln_node_release(copy);
    kiln_release(over);
    return status;
}

kiln_status kiln_device_native(kiln_device *device, kiln_native *native)
{
    if (!device || !native)
        return kiln_fail_null("device_native");
    *native = (kiln_native){0};
    kiln_status status = kiln_device_check(device);
    if (status == KILN_OK && device->plugin->native)
        device->plugin->native(device->state, native);
    return status;
}

kiln_memory kiln_memory_row_major(kiln_device *device, void *handle, kiln_dtype dtype, kiln_shape shape)
{
    kiln_memory memory = {.device = device, .handle = handle, .dtype = dtype, .shape = shape};
    /* The shape is checked by the call that receives it, so this must bear any. */
    uint64_t stride = 1;
    for (int axis = shape.rank - 1; axis >= 0 && shape.rank <= KILN_MAX_RANK; axis--) {
        memory.stride[axis] = (int64_t)stride;
        stride *= (uint64_t)shape.size[axis];
    }
    return memory;
}

kiln_status kiln_get_memory(const kiln_array *array, kiln_memory *memory)
{
    kiln_node *node = kiln_handle_peek("get_memory", array);
    if (!node || kiln_eval_in_rows(1, &node) != KILN_OK)
        return kiln_failure_code();
    if (!memory)
        return kiln_fail_null("get_memory");
    *memory = (kiln_memory){node->device, node->storage.buffer->memory, node->dtype,
                            node->shape,  node->storage.offset,         {0}};
    for (int axis = 0; axis < node->shape.rank; axis++)
        memory->stride[axis] = node->storage.stride[axis];
    return KILN_OK;
}

kiln_status kiln_memory_adopt(kiln_device *device, void *handle, size_t bytes)
{
    kiln_status status = kiln_device_check(device);
    return status == KILN_OK && device->plugin->adopt ? device->plugin->adopt(device->state, handle, bytes)
                                                      : status;
}

void kiln_memory_disown(kiln_device *device, void *handle)
{
    if (device->plugin->disown && kiln_device_is_alive(device))
        device->plugin->disown(device->state, handle);
}

/* Memory that a buffer has adopted, and its owner. */
typedef struct guest {
    kiln_device *device;
    void *handle;
    kiln_releaser *release;
    void *context;
} guest;

static void send_home(void *context)
{
    guest *visit = context;
    kiln_memory_disown(visit->device, visit->handle);
    if (visit->release)
        visit->release(visit->context);
    free(visit);
}

/* The lowest element that is reached, and the one after the highest, in bytes. False if they overflow. */
static bool find_reach(const kiln_memory *memory, int64_t *low, int64_t *end)
{
    bool overflow = false;
    *low = memory->offset;
    overflow |= __builtin_add_overflow(memory->offset, 1, end);
    for (int axis = 0; axis < memory->shape.rank; axis++) {
        int64_t span = 0;
        overflow |= __builtin_mul_overflow(memory->stride[axis], memory->shape.size[axis] - 1, &span);
        int64_t *side = span < 0 ? low : end;
        overflow |= __builtin_add_overflow(*side, span, side);
    }
    int64_t size = kiln_dtypes[memory->dtype].size;
    int64_t unused = 0;
    return !overflow && !__builtin_mul_overflow(*low, size, low) &&
           !__builtin_mul_overflow(*end, size, end) && !__builtin_sub_overflow(*end, *low, &unused);
}

/* Finds the start and the size of a buffer that holds the elements, and their storage within it. */
static kiln_status locate(const char *operation, const kiln_memory *memory, void **start, size_t *bytes,
                          kiln_storage *storage)
{
    bool is_address = memory->device->info.dialect != KILN_DIALECT_OPENCL;
    int64_t size = kiln_dtypes[memory->dtype].size;
    /* A device loads a complex number whole, and the host each part. */
    unsigned alignment =
        kiln_dtypes[memory->device->info.host_memory ? kiln_dtype_part(memory->dtype) : memory->dtype].size;
    int64_t low = 0;
    int64_t end = 0;
    if (!memory->handle)
        return kiln_fail(KILN_ERROR_ARGUMENT, "%s: the memory for shape %s is NULL", operation,
                         kiln_shape_text(&memory->shape).text);
    if (!find_reach(memory, &low, &end) || (low < 0 && !is_address))
        return kiln_fail(KILN_ERROR_ARGUMENT,
                         "%s: the offset and strides of shape %s reach outside the memory", operation,
                         kiln_shape_text(&memory->shape).text);
    if (is_address && (uintptr_t)memory->handle % alignment != 0)
        return kiln_fail(KILN_ERROR_ARGUMENT, "%s: %s at %p is not aligned to %u bytes; copy it instead",
                         operation, kiln_dtype_name(memory->dtype), memory->handle, alignment);
    low = is_address ? low : 0;
    *start = (char *)memory->handle + low;
    *bytes = (size_t)(end - low);
    storage->offset = memory->offset - low / size;
    for (int axis = 0; axis < memory->shape.rank; axis++)
        storage->stride[axis] = memory->shape.size[axis] > 1 ? memory->stride[axis] : 0;
    return KILN_OK;
}

/* Sets `*taken` once a buffer will call `release`. */
static kiln_node *wrap(const char *operation, const kiln_memory *memory, guest visit, bool *taken)
{
    if (!memory->device) {
        kiln_fail_null(operation);
        return NULL;
    }
    if (kiln_shape_check(operation, &memory->shape, memory->dtype) != KILN_OK)
        return NULL;
    if (kiln_shape_count(&memory->shape) == 0)
        return kiln_node_allocate(memory->device, memory->dtype, &memory->shape);
    kiln_storage storage = {0};
    size_t bytes = 0;
    if (locate(operation, memory, &visit.handle, &bytes, &storage) != KILN_OK ||
        kiln_memory_adopt(memory->device, visit.handle, bytes) != KILN_OK)
        return NULL;
    guest *kept = malloc(sizeof *kept);
    if (kept) {
        *kept = visit;
        storage.buffer = kiln_buffer_over(memory->device, visit.handle, bytes, send_home, kept);
    }
    *taken = storage.buffer != NULL;
    if (*taken)
        return kiln_node_over(&storage, memory->dtype, &memory->shape);
    kiln_memory_disown(memory->device, visit.handle);
    free(kept);
    kiln_fail_memory();
    return NULL;
}

kiln_node *kiln_node_wrap(const char *operation, const kiln_memory *memory, kiln_releaser *release,
                          void *context)
{
    bool taken = false;
    kiln_node *node = wrap(operation, memory, (guest){memory->device, NULL, release, context}, &taken);
    if (!taken && release)
        release(context);
    return node;
}

kiln_array *kiln_wrap(kiln_memory memory, kiln_releaser *release, void *context)
{
    return kiln_result(kiln_node_wrap("wrap", &memory, release, context));
}

kiln_array *kiln_wrap_host(const void *data, kiln_dtype dtype, kiln_shape shape, kiln_releaser *release,
                           void *context)
{
    kiln_device *device = kiln_device_current();
    if (device && device->info.host_memory) {
        kiln_memory memory = kiln_memory_row_major(device, (void *)data, dtype, shape);
        return kiln_result(kiln_node_wrap("wrap_host", &memory, release, context));
    }
    kiln_array *copy = device ? kiln_from_host(data, dtype, shape) : NULL;
    if (release)
        release(context);
    return copy;
}

/* Lasts until both the loan has ended and the buffer over its memory has gone. */
struct kiln_borrow {
    atomic_int holders;
    kiln_array *array;
    kiln_buffer *copy; /* what the buffer reads once the loan has ended */
};

static void let_go(void *context)
{
    kiln_borrow *borrow = context;
    if (atomic_fetch_sub(&borrow->holders, 1) == 1) {
        kiln_buffer_release(borrow->copy);
        free(borrow);
    }
}

kiln_borrow *kiln_borrow_host(const void *data, kiln_dtype dtype, kiln_shape shape)
{
    kiln_borrow *borrow = calloc(1, sizeof *borrow);
    if (!borrow) {
        kiln_fail_memory();
        return NULL;
    }
    borrow->holders = 2;
    kiln_array *scoped = kiln_wrap_host(data, dtype, shape, let_go, borrow);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the loan itself is still a holder. */
    borrow->array = scoped ? kiln_retain(scoped) : NULL;
    kiln_release(scoped);
    if (!borrow->array) {
        let_go(borrow);
        return NULL;
    }
    kiln_buffer *buffer = kiln_handle_peek("borrow_host", borrow->array)->storage.buffer;
    buffer->borrowed = buffer->foreign;
    return borrow;
}

const kiln_array *kiln_borrowed(const kiln_borrow *borrow)
{
    if (!borrow)
        kiln_fail_null("borrowed");
    return borrow ? borrow->array : NULL;
}

/* A graph has no edges from an array to its readers, so they cannot be found and evaluated. They all reach
 * the memory through one buffer, though, and that is given a copy. */
kiln_status kiln_end_borrow(kiln_borrow *borrow)
{
    if (!borrow)
        return KILN_OK;
    kiln_node *node = kiln_handle_peek("end_borrow", borrow->array);
    kiln_buffer *buffer = node->storage.buffer;
    if (buffer->borrowed && (node->references > 1 || buffer->references > 1)) {
        borrow->copy = kiln_buffer_new(buffer->device, buffer->bytes);
        if (!borrow->copy)
            return kiln_failure_code();
        kiln_buffer_write(borrow->copy, 0, buffer->memory, buffer->bytes);
        buffer->memory = borrow->copy->memory;
        buffer->borrowed = false;
    }
    kiln_release(borrow->array);
    let_go(borrow);
    return KILN_OK;
}
