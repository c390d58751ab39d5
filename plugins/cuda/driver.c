/* Loads the CUDA driver and describes those of its devices that an installed NVRTC can compile for. */
#include "cuda/state.h"

#include "common/library.h"
#include "common/shield.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define OLDEST_DRIVER 11000
#define DRIVER_NEEDED "Kiln needs a driver for CUDA 11.0 (450.80.02) or later; update the NVIDIA driver"

/* What every driver and card accepts. */
#define ARGUMENT_BYTES 4096

#define SYMBOL(name, parameters) {#name, offsetof(kiln_cuda_api, name)},
static const kiln_symbol symbols[] = {KILN_CUDA_FUNCTIONS(SYMBOL)};

/* The library stays loaded, since it leaves threads and exit handlers behind. */
static kiln_status start(kiln_cuda_driver *driver, const char *path)
{
    driver->library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!driver->library)
        return kiln_core->fail(KILN_ERROR_DEVICE, "the driver does not load: %s; reinstall it", dlerror());
    const char *missing =
        kiln_library_resolve(driver->library, symbols, KILN_COUNT_OF(symbols), &driver->api);
    if (missing)
        return kiln_core->fail(KILN_ERROR_UNSUPPORTED, "the driver lacks %s, and " DRIVER_NEEDED, missing);
    if (driver->api.cuDriverGetVersion(&driver->version) == KILN_CUDA_SUCCESS &&
        driver->version < OLDEST_DRIVER)
        return kiln_core->fail(KILN_ERROR_UNSUPPORTED, "the driver is for CUDA %d.%d, and " DRIVER_NEEDED,
                               KILN_CUDA_DOTTED(driver->version));
    kiln_cuda_result error = driver->api.cuInit(0);
    return error ? kiln_cuda_fail_to_open(driver, "cuInit", error) : KILN_OK;
}

static uint32_t attribute(const kiln_cuda_driver *driver, const kiln_cuda_card *card, unsigned which)
{
    int value = 0;
    driver->api.cuDeviceGetAttribute(&value, which, card->handle);
    return (uint32_t)value;
}

static void measure(const kiln_cuda_driver *driver, kiln_cuda_card *card)
{
    size_t memory = 0;
    driver->api.cuDeviceTotalMem_v2(&memory, card->handle);
    card->capability = (int)(10 * attribute(driver, card, KILN_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                             attribute(driver, card, KILN_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    card->info = (kiln_device_info){
        .kind = KILN_DEVICE_GPU,
        .dialect = KILN_DIALECT_CUDA,
        .schedule = KILN_SCHEDULE_GPU,
        .discrete = !attribute(driver, card, KILN_CU_DEVICE_ATTRIBUTE_INTEGRATED),
        .has_f64 = true,
        .units = attribute(driver, card, KILN_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .vector_bytes = 16,
        .max_group_size = attribute(driver, card, KILN_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .max_argument_bytes = ARGUMENT_BYTES,
        .local_memory_bytes = attribute(driver, card, KILN_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
        .cache_bytes = attribute(driver, card, KILN_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
        .memory_bytes = memory,
        .max_allocation_bytes = memory,
    };
    driver->api.cuDeviceGetName(card->info.name, sizeof card->info.name - 1, card->handle);
}

/* The driver's release number is in its file's name: libcuda.so.580.65.06. */
static void append_release(char *text, size_t size, const char *path)
{
    char *real = realpath(path, NULL);
    const char *release = real ? strstr(kiln_file_name(real), ".so.") : NULL;
    if (release && strcspn(release + strlen(".so."), ".") > 1)
        kiln_append(text, size, " %s", release + strlen(".so."));
    free(real);
}

static void name_versions(const kiln_cuda_driver *driver, const char *path, const kiln_nvrtc *compiler,
                          kiln_cuda_card *card)
{
    kiln_device_info *info = &card->info;
    kiln_append(info->versions, sizeof info->versions, "compute %d.%d, driver", card->capability / 10,
                card->capability % 10);
    append_release(info->versions, sizeof info->versions, path);
    kiln_append(info->versions, sizeof info->versions, " for CUDA %d.%d, NVRTC",
                KILN_CUDA_DOTTED(driver->version));
    if (compiler->version > 0)
        kiln_append(info->versions, sizeof info->versions, " %d.%d", KILN_CUDA_DOTTED(compiler->version));
    kiln_append(info->versions, sizeof info->versions, " at %s", compiler->path);

    kiln_append(info->identity, sizeof info->identity, "sm_%d; CUDA %d; NVRTC %d, ", card->capability,
                driver->version, compiler->version);
    kiln_library_stamp(compiler->path, info->identity, sizeof info->identity);
}

static kiln_status add_card(kiln_cuda_driver *driver, const char *path, int ordinal)
{
    kiln_cuda_card *card = &driver->cards[driver->card_count];
    card->ordinal = ordinal;
    kiln_cuda_result error = driver->api.cuDeviceGet(&card->handle, ordinal);
    if (error)
        return kiln_cuda_fail_to_open(driver, "cuDeviceGet", error);
    measure(driver, card);
    const kiln_nvrtc *compiler = NULL;
    kiln_status status = kiln_cuda_expect_compiler(driver, card, &compiler);
    if (!compiler)
        return status;
    name_versions(driver, path, compiler, card);
    driver->card_count++;
    return KILN_OK;
}

/* One usable device is success. With none, the last failure stands. */
static kiln_status add_cards(kiln_cuda_driver *driver, const char *path)
{
    int count = 0;
    kiln_cuda_result error = driver->api.cuDeviceGetCount(&count);
    if (error || count <= 0)
        return kiln_cuda_fail_to_open(driver, "cuDeviceGetCount", error ? error : KILN_CUDA_ERROR_NO_DEVICE);
    kiln_status status = KILN_OK;
    for (int ordinal = 0; ordinal < count && ordinal < KILN_CUDA_MAX_DEVICES; ordinal++)
        status = add_card(driver, path, ordinal);
    return driver->card_count > 0 ? KILN_OK : status;
}

kiln_status kiln_cuda_open_driver(const char *name, void **driver, kiln_device_info *devices, uint32_t *count)
{
    kiln_cuda_driver *opened = calloc(1, sizeof *opened);
    if (!opened)
        return kiln_out_of_memory();
    pthread_mutex_init(&opened->compiler_lock, NULL);
    const char *mark = strstr(name, KILN_CUDA_PASSING_OVER);
    uint32_t passed_over = mark ? (uint32_t)strtoul(mark + strlen(KILN_CUDA_PASSING_OVER), NULL, 10) : 0;
    char path[PATH_MAX] = "";
    kiln_append(path, sizeof path, "%.*s", mark ? (int)(mark - name) : PATH_MAX, name);
    kiln_shield shield;
    kiln_shield_raise_for_loading(&shield);
    kiln_status status = start(opened, path);
    if (status == KILN_OK)
        status = kiln_cuda_list_compilers(opened, passed_over);
    if (status == KILN_OK)
        status = add_cards(opened, path);
    kiln_shield_lower(&shield);
    if (status != KILN_OK) {
        for (uint32_t i = 0; i < opened->compiler_count; i++)
            free(opened->compilers[i].path);
        free(opened);
        return status;
    }
    for (uint32_t i = 0; i < *count && i < opened->card_count; i++)
        devices[i] = opened->cards[i].info;
    *count = *count < opened->card_count ? *count : opened->card_count;
    *driver = opened;
    return KILN_OK;
}
