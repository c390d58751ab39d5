/* Sharing memory with other code, and moving arrays between devices.
 *
 * Arrays are immutable and lazy. So memory that Kiln is given must not change until Kiln lets go of it, and
 * memory that it hands out must not be written to. A bool must be the byte 0 or 1. */
#ifndef KILN_EXCHANGE_H
#define KILN_EXCHANGE_H

#include <kiln/types.h>

/* The array on another device, of any backend. It is evaluated and copied before this returns, unless it is
 * there already. */
KILN_API kiln_array *kiln_to_device(const kiln_array *array, kiln_device *device);

/* The array, evaluated and stored in row-major order from the start of its memory. */
KILN_API kiln_array *kiln_contiguous(const kiln_array *array);

/* Makes `*variable` contiguous, in memory that no other array reads, and copies only if it must. Memory that
 * was given to kiln_wrap stays where it is. Until the variable is next used, the caller may write to what
 * kiln_get_memory describes. A failure leaves the variable as it was. */
KILN_API kiln_status kiln_unshare(kiln_array **variable);

/* The driver's handles to a device. They last as long as the process; on the CPU all are zero. Work on
 * `queue` runs in order with Kiln's own. */
typedef struct kiln_native {
    void *queue;   /* cl_command_queue, or CUstream */
    void *context; /* cl_context, or the primary CUcontext */
    void *device;  /* cl_device_id */
    int ordinal;   /* CUDA's number for the device */
} kiln_native;

/* Fills in those handles for `device`. */
KILN_API kiln_status kiln_device_native(kiln_device *device, kiln_native *native);

/* Where an array's elements are. Offset and strides count elements; a stride may be zero or negative. */
typedef struct kiln_memory {
    kiln_device *device;
    void *handle; /* a host pointer, a cl_mem or a CUDA pointer */
    kiln_dtype dtype;
    kiln_shape shape;
    int64_t offset;
    int64_t stride[KILN_MAX_RANK];
} kiln_memory;

/* Describes row-major elements at the start of `handle`. */
KILN_API kiln_memory kiln_memory_row_major(kiln_device *device, void *handle, kiln_dtype dtype,
                                           kiln_shape shape);

/* Starts evaluating the array and describes its memory, which stays valid until the handle is freed or
 * assigned to. The elements are ready for work on the device's queue; for anything else, call kiln_sync
 * first. */
KILN_API kiln_status kiln_get_memory(const kiln_array *array, kiln_memory *memory);

/* Writes the array's elements to the caller's memory, which has its shape, type and device. The array may be
 * computed from that memory. The elements are ready as for kiln_get_memory. */
KILN_API kiln_status kiln_to_memory(const kiln_array *array, kiln_memory memory);

/* Called once, from any thread, when no array and no queued work can read the memory any longer. */
typedef void kiln_releaser(void *context);

/* An array over the caller's memory, with no copy. Whatever writes that memory must have finished, or be on
 * the device's queue. A cl_mem must belong to the device's context, and is retained. `release` may be NULL;
 * if it is not, it is called even if this fails. */
KILN_API kiln_array *kiln_wrap(kiln_memory memory, kiln_releaser *release, void *context);

/* The same for row-major host memory, on the calling thread's device. Any device but the CPU's takes a copy,
 * and `release` is then called before this returns. */
KILN_API kiln_array *kiln_wrap_host(const void *data, kiln_dtype dtype, kiln_shape shape,
                                    kiln_releaser *release, void *context);

/* A loan of host memory, which the lender can end at any time. */
typedef struct kiln_borrow kiln_borrow;

/* As kiln_wrap_host. NULL on failure. */
KILN_API kiln_borrow *kiln_borrow_host(const void *data, kiln_dtype dtype, kiln_shape shape);

/* The array over the borrowed memory. The loan owns this handle. Passes NULL on. */
KILN_API const kiln_array *kiln_borrowed(const kiln_borrow *borrow);

/* Ends the loan, after which the memory may be changed or freed. If some array still depends on it, Kiln
 * takes a copy first; no other thread may be using such an array meanwhile. If there is no memory for that
 * copy, this fails and the loan stands. NULL is allowed. */
KILN_API kiln_status kiln_end_borrow(kiln_borrow *borrow);

/* DLPack's tensors: those of version 1, and the unversioned ones before it. Include dlpack.h to look inside.
 */
struct DLManagedTensorVersioned;
struct DLManagedTensor;

/* Evaluates the array, waits for it, and returns a tensor over its memory, which lives until the tensor's
 * deleter is called. Version 1 marks it read-only. A view with a negative stride, and borrowed memory, are
 * copied. */
KILN_API struct DLManagedTensorVersioned *kiln_to_dlpack(const kiln_array *array);
KILN_API struct DLManagedTensor *kiln_to_dlpack_unversioned(const kiln_array *array);

/* An array over the tensor's memory, with no copy, on the device that holds it: the CPU, that CUDA device, or
 * the calling thread's OpenCL device. The tensor is Kiln's to delete from here on, even if this fails. */
KILN_API kiln_array *kiln_from_dlpack(struct DLManagedTensorVersioned *tensor);
KILN_API kiln_array *kiln_from_dlpack_unversioned(struct DLManagedTensor *tensor);

#endif
