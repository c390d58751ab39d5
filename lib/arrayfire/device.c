/* What ArrayFire's API says about devices and the library, and events. */
#include "device.h"

#include "convention.h"
#include "environment.h"

#include <stdlib.h>
#include <string.h>

/* The release whose C ABI this is. */
enum { MAJOR = 3, MINOR = 10, PATCH = 0 };
/* The sizes of the buffers that callers give af_device_info. */
enum { LONG_FIELD = 64, SHORT_FIELD = 10 };

af_err af_get_version(int *major, int *minor, int *patch)
{
    return CALL(PUT(major, MAJOR) && PUT(minor, MINOR) && PUT(patch, PATCH));
}

const char *af_get_revision(void)
{
    return "kiln";
}

static const char *platform_name(const kiln_device *device)
{
    af_backend backend = kiln_af_backend_of(device);
    return backend == AF_BACKEND_OPENCL ? "OpenCL" : backend == AF_BACKEND_CUDA ? "CUDA" : "CPU";
}

static bool print_info(FILE *file, bool verbose)
{
    const kiln_device *device = kiln_af_device();
    int chosen = kiln_af_number_of(device), count = chosen < 0 ? 0 : kiln_af_device_count();
    if (chosen < 0)
        return false;
    fprintf(file, "ArrayFire v%d.%d.%d API on Kiln %s (%s)\n", MAJOR, MINOR, PATCH, kiln_version(),
            platform_name(device));
    for (int number = 0; number < count; number++) {
        const kiln_device_properties *each = kiln_af_describe(number);
        fprintf(file, number == chosen ? "[%d] %s, %llu MB" : "-%d- %s, %llu MB", number, each->name,
                (unsigned long long)each->memory_bytes >> 20);
        fprintf(file, "%s%s\n", verbose ? ", " : "", verbose ? each->versions : "");
    }
    return true;
}

af_err af_info(void)
{
    return CALL(print_info(stdout, false) && (fflush(stdout), true));
}

static bool write_info(char **out, bool verbose)
{
    char *text = NULL;
    size_t length = 0;
    FILE *file = open_memstream(&text, &length);
    return kiln_af_close_text(out, file, &text, file && print_info(file, verbose));
}

af_err af_info_string(char **text, bool verbose)
{
    return CALL(write_info(text, verbose));
}

static bool fill_fields(char *name, char *platform, char *toolkit, char *compute)
{
    const kiln_device *device = kiln_af_device();
    if (!device || !GIVEN(name) || !GIVEN(platform) || !GIVEN(toolkit) || !GIVEN(compute))
        return false;
    const kiln_device_properties *properties = kiln_device_describe(device);
    snprintf(name, LONG_FIELD, "%s", properties->name);
    snprintf(platform, SHORT_FIELD, "%s", platform_name(device));
    snprintf(toolkit, LONG_FIELD, "%s", properties->versions);
    snprintf(compute, SHORT_FIELD, "%s", properties->kind);
    return true;
}

af_err af_device_info(char *name, char *platform, char *toolkit, char *compute)
{
    return CALL(fill_fields(name, platform, toolkit, compute));
}

af_err af_get_dbl_support(bool *available, int device)
{
    return CALL(kiln_af_describe(device) && PUT(available, kiln_af_describe(device)->has_f64));
}

/* Every device has f16, which is computed in f32. */
af_err af_get_half_support(bool *available, int device)
{
    return CALL(kiln_af_describe(device) && PUT(available, true));
}

static bool get_cache_folder(size_t *length, char *path)
{
    kiln_cache_usage usage;
    if (!kiln_af_apply_environment() || kiln_cache_measure(&usage) != KILN_OK)
        return false;
    const char *folder = usage.folder ? usage.folder : "";
    size_t needed = strlen(folder);
    if (!path)
        return PUT(length, needed);
    if (!REQUIRE(!length || *length >= needed, AF_ERR_SIZE,
                 "the path has %zu bytes, but there is room for %zu", needed, *length))
        return false;
    memcpy(path, folder, length && *length > needed ? needed + 1 : needed);
    return true;
}

af_err af_get_kernel_cache_directory(size_t *length, char *path)
{
    return CALL(get_cache_folder(length, path));
}

static bool set_cache_folder(const char *path, bool override)
{
    if (!GIVEN(path) || !kiln_af_apply_environment())
        return false;
    bool yields =
        !override && (kiln_af_switch("AF_JIT_KERNEL_CACHE_DIRECTORY") || kiln_af_switch("KILN_CACHE_DIR"));
    return yields || kiln_cache_move(path) == KILN_OK;
}

af_err af_set_kernel_cache_directory(const char *path, int override_environment)
{
    return CALL(set_cache_folder(path, override_environment != 0));
}

/* A device has one queue, which runs in order. So an event need only know its device. */
typedef struct event {
    kiln_device *marked;
} event;

static bool create_event(af_event *out)
{
    event *made = GIVEN(out) ? kiln_af_allocate(sizeof *made) : NULL;
    if (made) {
        made->marked = NULL;
        *out = made;
    }
    return made != NULL;
}

af_err af_create_event(af_event *out)
{
    return CALL(create_event(out));
}

af_err af_delete_event(af_event handle)
{
    free(handle);
    return AF_SUCCESS;
}

af_err af_mark_event(af_event handle)
{
    return QUERY(GIVEN(handle) && kiln_af_start_due() && (((event *)handle)->marked = kiln_af_device()));
}

static bool wait_unless_on(const event *handle, const kiln_device *device)
{
    return GIVEN(handle) && (!handle->marked || handle->marked == device || kiln_af_wait(handle->marked));
}

af_err af_enqueue_wait_event(af_event handle)
{
    return CALL(kiln_af_device() && wait_unless_on(handle, kiln_af_device()));
}

af_err af_block_event(af_event handle)
{
    return CALL(wait_unless_on(handle, NULL));
}
