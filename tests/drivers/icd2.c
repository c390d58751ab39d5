/* An OpenCL driver of cl_khr_icd 2.0 in front of the real one in TEST_REAL_ICD. Its own table holds only the
 * tag, and it lists no device until a loader has given it one. After TEST_LOSE_AFTER waits its device is
 * lost, and the call that TEST_FAILING names finds no memory. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

static const cl_icd_dispatch tagged = {.clGetPlatformIDs = (cl_api_clGetPlatformIDs)0x4F50454E434C3331};
static struct {
    const cl_icd_dispatch *dispatch, *loader_data;
} own = {&tagged, NULL};

static cl_platform_id real;
static const cl_icd_dispatch *api;

static cl_int list_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    void *(*look_up)(const char *) =
        dlsym(dlopen(getenv("TEST_REAL_ICD"), RTLD_LAZY), "clGetExtensionFunctionAddress");
    cl_int error = ((cl_api_clGetPlatformIDs)look_up("clIcdGetPlatformIDsKHR"))(1, &real, NULL);
    api = *(const cl_icd_dispatch **)real;
    if (room > 0)
        platforms[0] = (cl_platform_id)&own;
    if (count)
        *count = 1;
    return error;
}

static cl_int describe_platform(cl_platform_id platform, cl_platform_info property, size_t room, void *value,
                                size_t *bytes)
{
    (void)platform;
    return api->clGetPlatformInfo(real, property, room, value, bytes);
}

/* clRetainEvent stands for the calls that other libraries make through a loader. */
static cl_int list_devices(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *devices,
                           cl_uint *count)
{
    (void)platform;
    if (!own.loader_data || own.loader_data->clRetainEvent != api->clRetainEvent)
        return CL_INVALID_PLATFORM;
    return api->clGetDeviceIDs(real, type, room, devices, count);
}

static cl_context make_context(const cl_context_properties *properties, cl_uint count,
                               const cl_device_id *devices,
                               void (*notify)(const char *, const void *, size_t, void *), void *data,
                               cl_int *error)
{
    (void)properties;
    const cl_context_properties of_real[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)real, 0};
    return api->clCreateContext(of_real, count, devices, notify, data, error);
}

/* With TEST_EMULATOR, the device is an accelerator in name only, whose groups are narrow in each dimension.
 */
static cl_int describe_device(cl_device_id device, cl_device_info property, size_t room, void *value,
                              size_t *bytes)
{
    cl_int error = api->clGetDeviceInfo(device, property, room, value, bytes);
    if (error || !value || !getenv("TEST_EMULATOR"))
        return error;
    if (property == CL_DEVICE_NAME)
        strncpy(value, "Intel(R) FPGA Emulation Device", room);
    if (property == CL_DEVICE_TYPE)
        *(cl_device_type *)value = CL_DEVICE_TYPE_ACCELERATOR;
    if (property == CL_DEVICE_MAX_WORK_ITEM_SIZES)
        *(size_t *)value = 64;
    return CL_SUCCESS;
}

static bool fails(const char *call)
{
    const char *failing = getenv("TEST_FAILING");
    return failing && strcmp(failing, call) == 0;
}

/* For a call that returns a status, and for one that returns an object. */
#define STATUS(name, parameters, arguments)                                                                  \
    static cl_int failing_##name parameters                                                                  \
    {                                                                                                        \
        return fails(#name) ? CL_OUT_OF_HOST_MEMORY : api->name arguments;                                   \
    }
#define OBJECT(name, parameters, arguments)                                                                  \
    static void *failing_##name parameters                                                                   \
    {                                                                                                        \
        if (error)                                                                                           \
            *error = CL_OUT_OF_HOST_MEMORY;                                                                  \
        return fails(#name) ? NULL : api->name arguments;                                                    \
    }

/* clang-format off */
OBJECT(clCreateBuffer, (cl_context context, cl_mem_flags flags, size_t bytes, void *data, cl_int *error),
       (context, flags, bytes, data, error))
OBJECT(clCreateProgramWithSource,
       (cl_context context, cl_uint count, const char **parts, const size_t *lengths, cl_int *error),
       (context, count, parts, lengths, error))
OBJECT(clCreateProgramWithBinary,
       (cl_context context, cl_uint count, const cl_device_id *devices, const size_t *lengths,
        const unsigned char **binaries, cl_int *results, cl_int *error),
       (context, count, devices, lengths, binaries, results, error))
OBJECT(clCreateKernel, (cl_program program, const char *name, cl_int *error), (program, name, error))
STATUS(clBuildProgram,
       (cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
        void (*notify)(cl_program, void *), void *data),
       (program, count, devices, options, notify, data))
STATUS(clGetProgramInfo, (cl_program program, cl_program_info property, size_t room, void *value, size_t *bytes),
       (program, property, room, value, bytes))
STATUS(clEnqueueWriteBuffer,
       (cl_command_queue queue, cl_mem to, cl_bool waits, size_t at, size_t bytes, const void *from, cl_uint count,
        const cl_event *after, cl_event *event),
       (queue, to, waits, at, bytes, from, count, after, event))
STATUS(clEnqueueNDRangeKernel,
       (cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t *at, const size_t *items,
        const size_t *group, cl_uint count, const cl_event *after, cl_event *event),
       (queue, kernel, rank, at, items, group, count, after, event))
/* clang-format on */

EXPORTED int arguments_set;

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t bytes, const void *value)
{
    arguments_set++;
    return fails("clSetKernelArg") ? CL_OUT_OF_HOST_MEMORY : api->clSetKernelArg(kernel, index, bytes, value);
}

/* Fails once and then seems well again, which must not be believed. */
static cl_int finish(cl_command_queue queue)
{
    static long calls;
    const char *limit = getenv("TEST_LOSE_AFTER");
    return limit && calls++ == strtol(limit, NULL, 10) ? CL_OUT_OF_RESOURCES : api->clFinish(queue);
}

/* clang-format off */
#define OWN(name, function) {#name, (void *)(function)}
#define REAL(name) OWN(name, api->name)
#define FAILING(name) OWN(name, failing_##name)
/* clang-format on */

static void *function_of_platform(cl_platform_id platform, const char *name)
{
    (void)platform;
    /* clang-format off */
    const struct { const char *name; void *address; } functions[] = {
        OWN(clGetPlatformInfo, describe_platform), OWN(clGetDeviceIDs, list_devices),
        OWN(clCreateContext, make_context), OWN(clFinish, finish), OWN(clSetKernelArg, set_argument),
        OWN(clGetDeviceInfo, describe_device),
        REAL(clReleaseContext), REAL(clCreateCommandQueue), FAILING(clCreateBuffer),
        REAL(clReleaseMemObject), FAILING(clCreateProgramWithSource), FAILING(clCreateProgramWithBinary),
        FAILING(clBuildProgram), FAILING(clGetProgramInfo), REAL(clGetProgramBuildInfo), REAL(clReleaseProgram),
        FAILING(clCreateKernel), REAL(clReleaseKernel), FAILING(clEnqueueNDRangeKernel),
        REAL(clEnqueueReadBuffer), FAILING(clEnqueueWriteBuffer), REAL(clRetainEvent)};
    /* clang-format on */
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (strcmp(functions[i].name, name) == 0)
            return functions[i].address;
    return NULL;
}

static cl_int set_loader_data(cl_platform_id platform, void *data)
{
    (void)platform;
    own.loader_data = data;
    return CL_SUCCESS;
}

EXPORTED void *clGetExtensionFunctionAddress(const char *func_name)
{
    if (strcmp(func_name, "clIcdGetFunctionAddressForPlatformKHR") == 0)
        return (void *)function_of_platform;
    if (strcmp(func_name, "clIcdSetPlatformDispatchDataKHR") == 0)
        return (void *)set_loader_data;
    return strcmp(func_name, "clIcdGetPlatformIDsKHR") == 0 ? (void *)list_platforms : NULL;
}
