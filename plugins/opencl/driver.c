/* Opens one vendor's driver and describes those of its devices that can run Kiln's kernels. */
#include "opencl/opencl.h"

#include "common/library.h"
#include "common/shield.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_PLATFORMS 16
#define TEXT_BYTES 512

/* Warnings are off because some compilers print them to the host's stderr. */
#define BUILD_OPTIONS "-cl-std=CL1.2 -w"
#define EXACT_BUILD_OPTIONS BUILD_OPTIONS " -cl-fp32-correctly-rounded-divide-sqrt"

/* A whole-number property of any width; 0 if the driver does not answer. */
static uint64_t number(const kiln_opencl_card *card, cl_device_info property, size_t bytes)
{
    union {
        uint32_t narrow;
        uint64_t wide;
    } value = {.wide = 0};
    if (card->api->clGetDeviceInfo(card->id, property, bytes, &value, NULL) != CL_SUCCESS)
        return 0;
    return bytes == sizeof value.narrow ? value.narrow : value.wide;
}

/* `text` has TEXT_BYTES, and is empty if the driver does not answer. */
static const char *device_text(const kiln_opencl_card *card, cl_device_info property, char *text)
{
    memset(text, 0, TEXT_BYTES);
    card->api->clGetDeviceInfo(card->id, property, TEXT_BYTES - 1, text, NULL);
    return text + strspn(text, " ");
}

static const char *platform_text(const kiln_opencl_card *card, cl_platform_info property, char *text)
{
    memset(text, 0, TEXT_BYTES);
    card->api->clGetPlatformInfo(card->platform, property, TEXT_BYTES - 1, text, NULL);
    return text;
}

/* Drivers for CPUs report the width that suits their own vectoriser, often 4 bytes. */
static uint32_t register_bytes(void)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f"))
        return 64;
    if (__builtin_cpu_supports("avx"))
        return 32;
#endif
    return 16;
}

/* A simulator claims every type. It is no GPU to choose, but the GPU schedule is what it is there to check.
 */
static void classify(kiln_opencl_card *card)
{
    kiln_device_info *info = &card->info;
    uint64_t type = number(card, CL_DEVICE_TYPE, sizeof(cl_device_type));
    /* Intel's runtime for CPUs brings one, which would come before a CUDA card as an accelerator. */
    if (strstr(info->name, "FPGA Emulation Device"))
        type = CL_DEVICE_TYPE_CPU;
    info->kind = type & CL_DEVICE_TYPE_CPU   ? KILN_DEVICE_CPU
                 : type & CL_DEVICE_TYPE_GPU ? KILN_DEVICE_GPU
                                             : KILN_DEVICE_ACCELERATOR;
    bool only_cpu = info->kind == KILN_DEVICE_CPU && !(type & CL_DEVICE_TYPE_GPU);
    const char *schedule = kiln_core->setting("KILN_OPENCL_SCHEDULE");
    if (schedule && strcasestr(schedule, "cpu"))
        info->schedule = KILN_SCHEDULE_CPU;
    else if (schedule && strcasestr(schedule, "gpu"))
        info->schedule = KILN_SCHEDULE_GPU;
    else
        info->schedule = only_cpu ? KILN_SCHEDULE_CPU : KILN_SCHEDULE_GPU;
    info->vector_bytes = only_cpu ? register_bytes() : 16;
    info->discrete =
        info->kind != KILN_DEVICE_CPU && !number(card, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof(cl_bool));
}

/* Launches have one dimension, which may hold fewer work-items than a whole group. */
static uint32_t largest_group(const kiln_opencl_card *card)
{
    enum { MOST_DIMENSIONS = 16 };
    size_t sides[MOST_DIMENSIONS] = {0}, most = number(card, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof(size_t));
    card->api->clGetDeviceInfo(card->id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof sides, sides, NULL);
    return (uint32_t)(sides[0] > 0 && sides[0] < most ? sides[0] : most);
}

static void measure(kiln_opencl_card *card)
{
    kiln_device_info *info = &card->info;
    info->has_f64 = number(card, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof(cl_device_fp_config)) != 0;
    info->units = (uint32_t)number(card, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof(cl_uint));
    info->max_group_size = largest_group(card);
    info->max_argument_bytes = (uint32_t)number(card, CL_DEVICE_MAX_PARAMETER_SIZE, sizeof(size_t));
    info->local_memory_bytes = number(card, CL_DEVICE_LOCAL_MEM_SIZE, sizeof(cl_ulong));
    info->cache_bytes = number(card, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, sizeof(cl_ulong));
    info->memory_bytes = number(card, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof(cl_ulong));
    info->max_allocation_bytes = number(card, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof(cl_ulong));
}

static void describe(kiln_opencl_card *card, const char *path)
{
    kiln_device_info *info = &card->info;
    char first[TEXT_BYTES], second[TEXT_BYTES], third[TEXT_BYTES];
    uint64_t rounding = number(card, CL_DEVICE_SINGLE_FP_CONFIG, sizeof(cl_device_fp_config));
    card->build_options =
        rounding & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT ? EXACT_BUILD_OPTIONS : BUILD_OPTIONS;
    info->dialect = KILN_DIALECT_OPENCL;
    info->inline_ptx = strcmp(platform_text(card, CL_PLATFORM_NAME, first), "NVIDIA CUDA") == 0;
    kiln_append(info->name, sizeof info->name, "%s", device_text(card, CL_DEVICE_NAME, first));
    classify(card);
    measure(card);
    kiln_append(info->versions, sizeof info->versions, "%.60s, driver %.60s, %s",
                platform_text(card, CL_PLATFORM_NAME, first), device_text(card, CL_DRIVER_VERSION, second),
                device_text(card, CL_DEVICE_VERSION, third));
    kiln_library_stamp(path, info->identity, sizeof info->identity);
    kiln_append(info->identity, sizeof info->identity, "; %s; %s; %s", card->build_options, info->name,
                info->versions);
}

/* NULL, or words that can follow the device's name. */
static const char *shortcoming(const kiln_opencl_card *card)
{
    char text[TEXT_BYTES];
    const char *version = device_text(card, CL_DEVICE_VERSION, text);
    if (strncmp(version, "OpenCL 1.0", 10) == 0 || strncmp(version, "OpenCL 1.1", 10) == 0)
        return "is older than OpenCL 1.2";
    if (!number(card, CL_DEVICE_AVAILABLE, sizeof(cl_bool)))
        return "is not available";
    if (!number(card, CL_DEVICE_COMPILER_AVAILABLE, sizeof(cl_bool)))
        return "has no compiler";
    return NULL;
}

static kiln_status add_devices(kiln_opencl_driver *driver, const kiln_opencl_card *platform, const char *path)
{
    cl_device_id ids[KILN_OPENCL_MAX_DEVICES];
    cl_uint count = 0;
    char name[TEXT_BYTES], version[TEXT_BYTES];
    cl_int error = platform->api->clGetDeviceIDs(platform->platform, CL_DEVICE_TYPE_ALL, KILN_COUNT_OF(ids),
                                                 ids, &count);
    if (error != CL_SUCCESS || count == 0)
        return kiln_core->fail(
            KILN_ERROR_DEVICE,
            "%s (%s) has no devices (%s, %d); check that its hardware is present, its kernel "
            "module loaded and its device file open to this user",
            platform_text(platform, CL_PLATFORM_NAME, name),
            platform_text(platform, CL_PLATFORM_VERSION, version), kiln_opencl_error_name(error), error);
    kiln_status status = KILN_OK;
    for (cl_uint i = 0; i < count && i < KILN_COUNT_OF(ids) && driver->count < KILN_OPENCL_MAX_DEVICES; i++) {
        kiln_opencl_card *card = &driver->cards[driver->count];
        *card = *platform;
        card->id = ids[i];
        describe(card, path);
        const char *flaw = shortcoming(card);
        if (flaw)
            status = kiln_core->fail(KILN_ERROR_UNSUPPORTED, "%s (%s) %s; update its driver", card->info.name,
                                     card->info.versions, flaw);
        else
            driver->count++;
    }
    return status;
}

static kiln_status add_platform(kiln_opencl_driver *driver, const char *path, cl_platform_id id)
{
    kiln_opencl_card platform = {.platform = id};
    char name[TEXT_BYTES];
    kiln_status status = kiln_opencl_dispatch(path, id, &platform.api);
    if (status != KILN_OK)
        return status;
    platform.is_pocl =
        strcmp(platform_text(&platform, CL_PLATFORM_NAME, name), "Portable Computing Language") == 0;
    status = kiln_pocl_check(&platform);
    return status == KILN_OK ? add_devices(driver, &platform, path) : status;
}

/* One usable device is success. With none, the last failure stands. */
static kiln_status add_platforms(kiln_opencl_driver *driver, const char *path)
{
    cl_platform_id platforms[MAX_PLATFORMS] = {0};
    cl_uint count = MAX_PLATFORMS;
    kiln_status status = kiln_opencl_load_icd(path, platforms, &count);
    if (status != KILN_OK)
        return status;
    for (cl_uint i = 0; i < count; i++)
        status = add_platform(driver, path, platforms[i]);
    return driver->count > 0 ? KILN_OK : status;
}

kiln_status kiln_opencl_open_driver(const char *name, void **driver, kiln_device_info *devices,
                                    uint32_t *count)
{
    kiln_opencl_driver *opened = calloc(1, sizeof *opened);
    if (!opened)
        return kiln_out_of_memory();
    kiln_shield shield;
    kiln_shield_raise_for_loading(&shield);
    kiln_status status = add_platforms(opened, name);
    kiln_shield_lower(&shield);
    if (status != KILN_OK) {
        free(opened);
        return status;
    }
    if (*count > opened->count)
        *count = opened->count;
    for (uint32_t i = 0; i < *count; i++)
        devices[i] = opened->cards[i].info;
    *driver = opened;
    return KILN_OK;
}
