/* DLPack tensors to and from arrays. */
#include "ops/dlpack.h"

#include "base/error.h"
#include "ops/exchange.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static uint8_t code_of(kiln_dtype dtype)
{
    static const uint8_t codes[] = {[KILN_CLASS_BOOL] = KILN_DL_BOOL,
                                    [KILN_CLASS_SIGNED] = KILN_DL_INT,
                                    [KILN_CLASS_UNSIGNED] = KILN_DL_UINT,
                                    [KILN_CLASS_FLOAT] = KILN_DL_FLOAT,
                                    [KILN_CLASS_COMPLEX] = KILN_DL_COMPLEX};
    return codes[kiln_dtypes[dtype].class];
}

/* One allocation for a tensor of either kind and all that it points to. */
typedef struct loan {
    struct DLManagedTensorVersioned versioned;
    struct DLManagedTensor unversioned;
    kiln_buffer *buffer;
    int64_t shape[KILN_MAX_RANK], strides[KILN_MAX_RANK];
} loan;

static void end_export(loan *lent)
{
    kiln_memory_disown(lent->buffer->device, lent->buffer->memory);
    kiln_buffer_release(lent->buffer);
    free(lent);
}

static void delete_versioned(struct DLManagedTensorVersioned *self)
{
    end_export(self->manager);
}

static void delete_unversioned(struct DLManagedTensor *self)
{
    end_export(self->manager);
}

/* PyTorch takes no negative stride, and borrowed memory may go while the tensor lives. */
static bool can_be_lent(const kiln_node *node)
{
    for (int axis = 0; axis < node->shape.rank; axis++)
        if (node->storage.stride[axis] < 0)
            return false;
    return !node->storage.buffer->borrowed;
}

/* An offset goes into an address where there is one, since not every consumer reads `byte_offset`. */
static kiln_dl_tensor describe(const kiln_node *node, loan *lent)
{
    static const int32_t device_types[] = {[KILN_DIALECT_OPENCL] = KILN_DL_OPENCL,
                                           [KILN_DIALECT_CUDA] = KILN_DL_CUDA,
                                           [KILN_DIALECT_HOST] = KILN_DL_CPU};
    kiln_native native = {0};
    kiln_device_native(node->device, &native);
    for (int axis = 0; axis < node->shape.rank; axis++) {
        lent->shape[axis] = node->shape.size[axis];
        lent->strides[axis] = node->storage.stride[axis];
    }
    int32_t device_type = device_types[node->device->info.dialect];
    size_t offset = (size_t)node->storage.offset * kiln_dtypes[node->dtype].size;
    size_t apart = device_type == KILN_DL_OPENCL ? offset : 0;
    return (kiln_dl_tensor){.data = (char *)node->storage.buffer->memory + (offset - apart),
                            .device_type = device_type,
                            .device_id = native.ordinal,
                            .rank = node->shape.rank,
                            .code = code_of(node->dtype),
                            .bits = (uint8_t)(8 * kiln_dtypes[node->dtype].size),
                            .lanes = 1,
                            .shape = lent->shape,
                            .strides = lent->strides,
                            .byte_offset = apart};
}

static loan *export_stored(const kiln_node *node, uint64_t flags)
{
    loan *lent = calloc(1, sizeof *lent);
    if (!lent) {
        kiln_fail_memory();
        return NULL;
    }
    if (kiln_device_wait(node->device) != KILN_OK ||
        kiln_memory_adopt(node->device, node->storage.buffer->memory, 0) != KILN_OK) {
        free(lent);
        return NULL;
    }
    kiln_dl_tensor tensor = describe(node, lent);
    lent->buffer = kiln_buffer_retain(node->storage.buffer);
    lent->versioned =
        (struct DLManagedTensorVersioned){KILN_DL_MAJOR_VERSION, 0, lent, delete_versioned, flags, tensor};
    lent->unversioned = (struct DLManagedTensor){tensor, lent, delete_unversioned};
    return lent;
}

static loan *export_array(const kiln_array *array)
{
    kiln_node *node = kiln_handle_peek("to_dlpack", array);
    if (!node || kiln_eval_in_rows(1, &node) != KILN_OK)
        return NULL;
    if (can_be_lent(node))
        return export_stored(node, KILN_DL_READ_ONLY);
    kiln_node *copy = kiln_eval_copy(kiln_node_retain(node));
    loan *lent = copy ? export_stored(copy, KILN_DL_IS_COPIED) : NULL;
    kiln_node_release(copy);
    return lent;
}

struct DLManagedTensorVersioned *kiln_to_dlpack(const kiln_array *array)
{
    loan *lent = export_array(array);
    return lent ? &lent->versioned : NULL;
}

struct DLManagedTensor *kiln_to_dlpack_unversioned(const kiln_array *array)
{
    loan *lent = export_array(array);
    return lent ? &lent->unversioned : NULL;
}

/* Kiln numbers only the cards that it can use, so a card's number is at most its ordinal. */
static kiln_device *open_cuda(int32_t ordinal)
{
    enum { MOST_CARDS = 64 };
    for (int32_t number = 0; number <= ordinal && number < MOST_CARDS; number++) {
        char selector[32];
        (void)snprintf(selector, sizeof selector, "cuda:%d",
                       ordinal < MOST_CARDS ? ordinal - number : ordinal);
        kiln_failure saved = kiln_failure_set_aside();
        kiln_device *device = kiln_device_open(selector);
        kiln_native native = {0};
        bool found = device && kiln_device_native(device, &native) == KILN_OK && native.ordinal == ordinal;
        kiln_failure_restore(saved);
        if (found)
            return device;
    }
    kiln_fail(KILN_ERROR_NO_BACKEND, "from_dlpack: Kiln cannot use CUDA device %d; kiln info says why",
              ordinal);
    return NULL;
}

static kiln_device *device_of(const kiln_dl_tensor *tensor)
{
    if (tensor->device_type == KILN_DL_CPU || tensor->device_type == KILN_DL_CUDA_HOST)
        return kiln_device_open("cpu");
    if (tensor->device_type == KILN_DL_CUDA || tensor->device_type == KILN_DL_CUDA_MANAGED)
        return open_cuda(tensor->device_id);
    if (tensor->device_type != KILN_DL_OPENCL) {
        kiln_fail(KILN_ERROR_UNSUPPORTED, "from_dlpack: device type %d is not the CPU, CUDA or OpenCL",
                  tensor->device_type);
        return NULL;
    }
    kiln_device *device = kiln_device_current();
    if (!device || device->info.dialect == KILN_DIALECT_OPENCL)
        return device;
    kiln_fail(KILN_ERROR_ARGUMENT, "from_dlpack: the tensor is OpenCL's, but this thread's device is %s",
              device->description.selector);
    return NULL;
}

static kiln_status find_dtype(const kiln_dl_tensor *tensor, kiln_dtype *dtype)
{
    for (*dtype = 0; *dtype < KILN_DTYPE_COUNT; ++*dtype)
        if (code_of(*dtype) == tensor->code && 8 * kiln_dtypes[*dtype].size == tensor->bits &&
            tensor->lanes == 1)
            return KILN_OK;
    return kiln_fail(KILN_ERROR_TYPE,
                     "from_dlpack: Kiln has no type for code %u with %u bits and %u lanes; convert it first",
                     tensor->code, tensor->bits, tensor->lanes);
}

static kiln_status read_tensor(const kiln_dl_tensor *tensor, kiln_memory *memory)
{
    kiln_dtype dtype = KILN_BOOL;
    if (tensor->rank < 0 || tensor->rank > KILN_MAX_RANK || (tensor->rank > 0 && !tensor->shape))
        return kiln_fail(KILN_ERROR_SHAPE,
                         "from_dlpack: the tensor has %d dimensions%s, and an array has 0 to %d",
                         tensor->rank, tensor->shape ? "" : " with no sizes", KILN_MAX_RANK);
    kiln_device *device = find_dtype(tensor, &dtype) == KILN_OK ? device_of(tensor) : NULL;
    if (!device)
        return kiln_failure_code();
    *memory =
        kiln_memory_row_major(device, tensor->data, dtype, kiln_shape_from(tensor->rank, tensor->shape));
    for (int axis = 0; axis < tensor->rank && tensor->strides; axis++)
        memory->stride[axis] = tensor->strides[axis];
    size_t size = kiln_dtypes[dtype].size;
    if (tensor->device_type != KILN_DL_OPENCL)
        memory->handle = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
    else if (tensor->byte_offset % size == 0)
        memory->offset = (int64_t)(tensor->byte_offset / size);
    else
        return kiln_fail(KILN_ERROR_ARGUMENT,
                         "from_dlpack: an offset of %" PRIu64 " bytes splits an element of %s",
                         tensor->byte_offset, kiln_dtype_name(dtype));
    return KILN_OK;
}

static kiln_array *import(const kiln_dl_tensor *tensor, kiln_releaser *release, void *managed)
{
    kiln_memory memory = {0};
    if (read_tensor(tensor, &memory) == KILN_OK)
        return kiln_result(kiln_node_wrap("from_dlpack", &memory, release, managed));
    release(managed);
    return NULL;
}

static void release_versioned(void *context)
{
    struct DLManagedTensorVersioned *managed = context;
    if (managed->deleter)
        managed->deleter(managed);
}

static void release_unversioned(void *context)
{
    struct DLManagedTensor *managed = context;
    if (managed->deleter)
        managed->deleter(managed);
}

kiln_array *kiln_from_dlpack(struct DLManagedTensorVersioned *tensor)
{
    if (tensor && tensor->major == KILN_DL_MAJOR_VERSION)
        return import(&tensor->tensor, release_versioned, tensor);
    if (!tensor) {
        kiln_fail_null("from_dlpack");
        return NULL;
    }
    kiln_fail(KILN_ERROR_UNSUPPORTED, "from_dlpack: the tensor is of DLPack %u.%u, and Kiln reads version %d",
              tensor->major, tensor->minor, KILN_DL_MAJOR_VERSION);
    release_versioned(tensor);
    return NULL;
}

kiln_array *kiln_from_dlpack_unversioned(struct DLManagedTensor *tensor)
{
    if (!tensor)
        kiln_fail_null("from_dlpack");
    return tensor ? import(&tensor->tensor, release_unversioned, tensor) : NULL;
}
