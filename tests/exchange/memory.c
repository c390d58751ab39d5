/* Wrapping, borrowing, lending and moving memory. Tensors are read through DLPack's own header. */
#include "../harness/harness.h"

#include <dlpack/dlpack.h>
#include <math.h>
#include <string.h>

static void count_call(void *calls)
{
    ++*(int *)calls;
}

static bool is_on(const char *backend)
{
    return strcmp(kiln_device_backend(kiln_get_device()), backend) == 0;
}

static void wrapped_host_memory_is_released_once_after_its_last_reader(void)
{
    int32_t data[] = {1, 2, 3};
    int calls = 0;
    kiln_array *x = kiln_wrap_host(data, KILN_I32, KILN_SHAPE(3), count_call, &calls);
    kiln_array *doubled = kiln_add(x, x);
    kiln_memory memory;
    assert_int_equal(kiln_get_memory(x, &memory), KILN_OK);
    assert_int_equal(memory.handle == data, is_on("cpu"));
    kiln_release(x);
    assert_int_equal(calls, !is_on("cpu"));
    WANT_VALUES(doubled, KILN_I32, KILN_SHAPE(3), 2, 4, 6);
    want_flush();
    assert_int_equal(calls, 1);
    assert_int_equal(data[2], 3);
    WANT_ERROR(kiln_wrap_host(data, KILN_I32, KILN_SHAPE(-1), count_call, &calls), KILN_ERROR_SHAPE,
               "negative");
    WANT_ERROR(kiln_wrap_host(NULL, KILN_I32, KILN_SHAPE(1), count_call, &calls), KILN_ERROR_ARGUMENT,
               "NULL");
    assert_int_equal(kiln_size(kiln_wrap_host(NULL, KILN_I32, KILN_SHAPE(0), count_call, &calls)), 0);
    assert_int_equal(calls, 4);
}

static void nothing_reads_borrowed_memory_after_the_loan(void)
{
    float data[] = {1, 2, 3, 4};
    kiln_borrow *borrow = kiln_borrow_host(data, KILN_F32, KILN_SHAPE(2, 2));
    kiln_array *lazy = kiln_mul(kiln_borrowed(borrow), 2);
    kiln_array *view = kiln_transpose(kiln_borrowed(borrow));
    struct DLManagedTensor *tensor = kiln_to_dlpack_unversioned(kiln_borrowed(borrow));
    assert_int_equal(kiln_end_borrow(borrow), KILN_OK);
    memset(data, 0, sizeof data);
    WANT_VALUES(lazy, KILN_F32, KILN_SHAPE(2, 2), 2, 4, 6, 8);
    WANT_VALUES(view, KILN_F32, KILN_SHAPE(2, 2), 1, 3, 2, 4);
    WANT_VALUES(kiln_from_dlpack_unversioned(tensor), KILN_F32, KILN_SHAPE(2, 2), 1, 2, 3, 4);
}

static void a_loan_that_nothing_depends_on_ends_without_a_copy(void)
{
    enum { COUNT = 100000 };
    kiln_borrow *borrow =
        kiln_borrow_host(harness_allocate(COUNT, sizeof(float)), KILN_F32, KILN_SHAPE(COUNT));
    WANT_VALUES(kiln_sum(kiln_borrowed(borrow), KILN_ALL), KILN_F32, KILN_SCALAR, 0);
    want_flush();
    kiln_device_empty_pool(kiln_get_device());
    uint64_t allocations = kiln_device_memory(kiln_get_device()).allocations;
    assert_int_equal(kiln_end_borrow(borrow), KILN_OK);
    assert_int_equal(kiln_device_memory(kiln_get_device()).allocations, allocations);
}

static void device_memory_is_wrapped_with_any_strides(void)
{
    kiln_array *owner = ARRAY(KILN_I32, KILN_SHAPE(6), 0, 1, 2, 3, 4, 5);
    kiln_memory memory;
    assert_int_equal(kiln_get_memory(owner, &memory), KILN_OK);
    memory = (kiln_memory){memory.device, memory.handle, KILN_I32, KILN_SHAPE(2, 3), 5, {0, -2}};
    int calls = 0;
    kiln_array *wrapped = kiln_wrap(memory, count_call, &calls);
    kiln_array *copy = kiln_contiguous(wrapped);
    kiln_release(wrapped);
    assert_int_equal(calls, 1);
    WANT_VALUES(copy, KILN_I32, KILN_SHAPE(2, 3), 5, 3, 1, 5, 3, 1);
    memory.stride[1] = INT64_MAX;
    WANT_ERROR(kiln_wrap(memory, NULL, NULL), KILN_ERROR_ARGUMENT, "reach outside");
    static int32_t host[8];
    kiln_memory stray = kiln_memory_row_major(memory.device, is_on("cpu") ? (char *)host + 1 : (char *)host,
                                              KILN_I32, KILN_SHAPE(4));
    WANT_ERROR(kiln_wrap(stray, NULL, NULL), KILN_ERROR_ARGUMENT,
               is_on("cpu")    ? "aligned"
               : is_on("cuda") ? "not memory of"
                               : "no cl_mem");
    if (is_on("opencl"))
        WANT_ERROR(
            kiln_wrap(kiln_memory_row_major(memory.device, memory.handle, KILN_I32, KILN_SHAPE(1 << 20)),
                      NULL, NULL),
            KILN_ERROR_ARGUMENT, "cl_mem of");
}

static void an_array_is_written_to_the_memory_that_it_reads(void)
{
    kiln_array *owner = ARRAY(KILN_I32, KILN_SHAPE(6), 0, 1, 2, 3, 4, 5);
    kiln_memory memory;
    assert_int_equal(kiln_get_memory(owner, &memory), KILN_OK);
    memory = (kiln_memory){memory.device, memory.handle, KILN_I32, KILN_SHAPE(3), 4, {-2}};
    assert_int_equal(kiln_to_memory(kiln_slice(owner, KILN_INDEX(KILN_FROM(3))), memory), KILN_OK);
    WANT_VALUES(owner, KILN_I32, KILN_SHAPE(6), 5, 1, 4, 3, 3, 5);
    assert_int_equal(kiln_to_memory(owner, memory), KILN_ERROR_SHAPE);
    assert_non_null(strstr(kiln_error(), "i32 of shape (3"));
    assert_int_equal(kiln_to_memory(kiln_zeros(KILN_F32, KILN_SHAPE(3)), memory), KILN_ERROR_TYPE);
    assert_non_null(strstr(kiln_error(), "f32"));
}

/* A scalar that began as the constant 3, and whose memory now holds `value`. */
static kiln_array *rewritten_scalar(kiln_dtype dtype, double value)
{
    kiln_array *scalar = kiln_full(3, dtype, KILN_SCALAR);
    kiln_memory memory;
    assert_int_equal(kiln_unshare(&scalar), KILN_OK);
    assert_int_equal(kiln_get_memory(scalar, &memory), KILN_OK);
    assert_int_equal(kiln_to_memory(kiln_full(value, dtype, KILN_SCALAR), memory), KILN_OK);
    return scalar;
}

/* These functions have shorter ways for an operand that is a known number. */
static void an_unshared_constant_is_what_was_written_to_it(void)
{
    kiln_shape shape = KILN_SHAPE(2);
    kiln_array *x = ARRAY(KILN_I16, shape, 103, -103), *five = rewritten_scalar(KILN_I16, 5);
    WANT_VALUES(kiln_shift_left(x, five), KILN_I16, shape, 3296, -3296);
    WANT_VALUES(kiln_shift_right(kiln_cast(x, KILN_I32), rewritten_scalar(KILN_I32, 33)), KILN_I32, shape, 0,
                -1);
    WANT_VALUES(kiln_floor_divide(x, five), KILN_I16, shape, 20, -21);
    WANT_VALUES(kiln_trunc_divide(x, five), KILN_I16, shape, 20, -20);
    WANT_VALUES(kiln_remainder(x, five), KILN_I16, shape, 3, 2);
    WANT_VALUES(kiln_fmax(x, rewritten_scalar(KILN_F32, NAN)), KILN_F32, shape, 103, -103);
    WANT_VALUES(kiln_fmin(rewritten_scalar(KILN_F32, NAN), x), KILN_F32, shape, 103, -103);
    kiln_array *below = kiln_full(-0.0, KILN_F32, shape);
    WANT_VALUES(kiln_equal(kiln_div(1, kiln_fmax(below, rewritten_scalar(KILN_F32, 0))),
                           kiln_div(1, kiln_fmax(below, 0))),
                KILN_BOOL, shape, 1, 1);
    WANT_VALUES(kiln_broadcast_to(five, shape), KILN_I16, shape, 5, 5);
}

static void the_native_handles_are_there(void)
{
    kiln_native native;
    assert_int_equal(kiln_device_native(kiln_get_device(), &native), KILN_OK);
    assert_int_equal(native.queue && native.context, !is_on("cpu"));
    assert_int_equal(native.device != NULL, is_on("opencl"));
}

static void a_tensor_describes_a_view_and_outlives_its_array(void)
{
    kiln_array *whole = ARRAY(KILN_I16, KILN_SHAPE(2, 3), 0, 1, 2, 3, 4, 5);
    kiln_array *turned = kiln_transpose(whole);
    kiln_array *view = kiln_slice(turned, KILN_INDEX(KILN_RANGE(1, 3)));
    kiln_memory memory;
    assert_int_equal(kiln_get_memory(whole, &memory), KILN_OK);
    DLManagedTensor *managed = kiln_to_dlpack_unversioned(view);
    kiln_release(whole);
    kiln_release(turned);
    kiln_release(view);
    ARRAY(KILN_I16, KILN_SHAPE(2, 3), 9, 9, 9, 9, 9, 9);
    const DLTensor *tensor = &managed->dl_tensor;
    assert_int_equal(tensor->device.device_type, is_on("cpu") ? kDLCPU : is_on("cuda") ? kDLCUDA : kDLOpenCL);
    assert_true(tensor->dtype.code == kDLInt && tensor->dtype.bits == 16 && tensor->dtype.lanes == 1);
    assert_true(tensor->ndim == 2 && tensor->shape[0] == 2 && tensor->strides[0] == 1 &&
                tensor->strides[1] == 3);
    assert_ptr_equal((char *)tensor->data + tensor->byte_offset, (char *)memory.handle + sizeof(int16_t));
    kiln_array *back = kiln_from_dlpack_unversioned(managed);
    assert_ptr_equal(kiln_device_of(back), kiln_get_device());
    WANT_VALUES(back, KILN_I16, KILN_SHAPE(2, 2), 1, 4, 2, 5);
}

static void every_type_goes_out_and_back(void)
{
    for (kiln_dtype dtype = 0; dtype < (kiln_dtype)DTYPE_COUNT; dtype++)
        WANT_VALUES(kiln_from_dlpack(kiln_to_dlpack(ARRAY(dtype, KILN_SHAPE(2), 1, 0))), dtype, KILN_SHAPE(2),
                    1, 0);
    assert_int_equal(kiln_size(kiln_from_dlpack(kiln_to_dlpack(kiln_zeros(KILN_F32, KILN_SHAPE(0, 2))))), 0);
}

static void count_deletion(DLManagedTensor *tensor)
{
    count_call(tensor->manager_ctx);
}

static void a_tensor_that_is_refused_is_still_deleted(void)
{
    int calls = 0;
    int64_t shape[9] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
    DLManagedTensor tensor = {
        {shape, {kDLCPU, 0}, 9, {kDLInt, 64, 1}, shape, NULL, 0}, &calls, count_deletion};
    WANT_ERROR(kiln_from_dlpack_unversioned(&tensor), KILN_ERROR_SHAPE, "9 dimensions");
    tensor.dl_tensor.ndim = 1;
    tensor.dl_tensor.device.device_type = kDLMetal;
    WANT_ERROR(kiln_from_dlpack_unversioned(&tensor), KILN_ERROR_UNSUPPORTED, "device type 8");
    tensor.dl_tensor.dtype = (DLDataType){kDLBfloat, 16, 1};
    WANT_ERROR(kiln_from_dlpack_unversioned(&tensor), KILN_ERROR_TYPE, "code 4");
    assert_int_equal(calls, 3);
}

static void arrays_move_between_devices_only_when_asked(void)
{
    kiln_device *here = kiln_get_device();
    kiln_device *there = kiln_device_open(is_on("cpu") ? "opencl,cpu" : "cpu");
    kiln_array *x = kiln_transpose(ARRAY(KILN_C64, KILN_SHAPE(2, 2), 1, 2i, 3, 4));
    kiln_array *moved = kiln_to_device(x, there);
    assert_ptr_equal(kiln_device_of(moved), there);
    kiln_array *back = kiln_to_device(kiln_slice(moved, KILN_INDEX(1)), here);
    assert_ptr_equal(kiln_device_of(back), here);
    WANT_VALUES(back, KILN_C64, KILN_SHAPE(2), 2i, 4);
    if (there != here)
        WANT_ERROR(kiln_matmul(x, moved), KILN_ERROR_ARGUMENT, "kiln_to_device");
    if (is_on("cuda"))
        WANT_VALUES(kiln_to_device(kiln_to_device(back, kiln_device_open("opencl,cpu")), here), KILN_C64,
                    KILN_SHAPE(2), 2i, 4);
    WANT_ERROR(kiln_to_device(x, NULL), KILN_ERROR_ARGUMENT, "NULL");
}

TEST_PROGRAM(TEST(wrapped_host_memory_is_released_once_after_its_last_reader),
             TEST(nothing_reads_borrowed_memory_after_the_loan),
             TEST(a_loan_that_nothing_depends_on_ends_without_a_copy),
             TEST(device_memory_is_wrapped_with_any_strides),
             TEST(an_array_is_written_to_the_memory_that_it_reads),
             TEST(an_unshared_constant_is_what_was_written_to_it), TEST(the_native_handles_are_there),
             TEST(a_tensor_describes_a_view_and_outlives_its_array), TEST(every_type_goes_out_and_back),
             TEST(a_tensor_that_is_refused_is_still_deleted),
             TEST(arrays_move_between_devices_only_when_asked))
