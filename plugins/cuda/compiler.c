/* Chooses an NVRTC that suits both the driver and the card, and compiles with it. It is loaded by the first
 * compile, so a program whose kernels are all in the cache never pays for its 100 MB. */
#include "cuda/state.h"

#include "common/library.h"
#include "common/shield.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

#define REASONS_BYTES 1024

/* From this version on NVRTC keeps a cache of its own, unless told not to. Kiln has one already. */
#define FIRST_WITH_CACHE 12090

/* More architectures than any NVRTC lists: 12.9 has 19. */
#define MAX_ARCHITECTURES 256

#define SYMBOL(name, parameters) {#name, offsetof(kiln_nvrtc_api, name)},
static const kiln_symbol symbols[] = {KILN_NVRTC_FUNCTIONS(SYMBOL)};

typedef struct cuda_release {
    int major;
    int oldest_card;
    const char *oldest_driver;
} cuda_release;

static const cuda_release releases[] = {{11, 35, "450.80.02"}, {12, 50, "525"}, {13, 75, "580"}};

static cuda_release release_of(int version)
{
    for (size_t i = 0; i < KILN_COUNT_OF(releases); i++)
        if (releases[i].major == version / 1000)
            return releases[i];
    return (cuda_release){version / 1000, 0, NULL};
}

/* Starts the next clause of `reasons`, a string of REASONS_BYTES, with the compiler's name. */
static void blame(char *reasons, const kiln_nvrtc *compiler)
{
    kiln_append(reasons, REASONS_BYTES, "%sNVRTC ", reasons[0] ? "; " : "");
    if (compiler->version > 0)
        kiln_append(reasons, REASONS_BYTES, "%d.%d ", KILN_CUDA_DOTTED(compiler->version));
    kiln_append(reasons, REASONS_BYTES, "(%s) ", compiler->path);
}

/* Judges by the file and the version alone. */
static bool may_suit(const kiln_cuda_driver *driver, const kiln_cuda_card *card, const kiln_nvrtc *compiler,
                     char *reasons)
{
    cuda_release release = release_of(compiler->version);
    const char *flaw = compiler->loaded ? NULL : kiln_library_fault(compiler->path);
    bool too_new = release.major > driver->version / 1000;
    if (!flaw && !too_new && card->capability >= release.oldest_card)
        return true;
    blame(reasons, compiler);
    if (flaw)
        kiln_append(reasons, REASONS_BYTES, "%s", flaw);
    else if (!too_new)
        kiln_append(reasons, REASONS_BYTES, "supports nothing below compute %d.%d", release.oldest_card / 10,
                    release.oldest_card % 10);
    else if (release.oldest_driver)
        kiln_append(reasons, REASONS_BYTES, "needs driver %s or later", release.oldest_driver);
    else
        kiln_append(reasons, REASONS_BYTES, "needs a driver for CUDA %d", release.major);
    return false;
}

static kiln_status fail_to_choose(const kiln_cuda_driver *driver, const kiln_cuda_card *card,
                                  const char *reasons)
{
    int wanted = driver->version / 1000;
    while (release_of(1000 * wanted).oldest_card > card->capability && wanted > releases[0].major)
        wanted--;
    return kiln_core->fail(KILN_ERROR_UNSUPPORTED,
                           "no NVRTC suits %s (compute %d.%d) on a driver for CUDA %d.%d: %s; install the "
                           "newest NVRTC of CUDA %d, or name one in KILN_NVRTC",
                           card->info.name, card->capability / 10, card->capability % 10,
                           KILN_CUDA_DOTTED(driver->version), reasons, wanted);
}

kiln_status kiln_cuda_expect_compiler(const kiln_cuda_driver *driver, const kiln_cuda_card *card,
                                      const kiln_nvrtc **compiler)
{
    char reasons[REASONS_BYTES] = "";
    for (uint32_t i = 0; i < driver->compiler_count; i++) {
        if (may_suit(driver, card, &driver->compilers[i], reasons)) {
            *compiler = &driver->compilers[i];
            return KILN_OK;
        }
    }
    return fail_to_choose(driver, card, reasons);
}

/* NVRTC asks for its built-ins by name alone, which fails off the library path unless they are loaded. */
static void preload_builtins(const kiln_nvrtc *compiler)
{
    char path[PATH_MAX] = "";
    kiln_append(path, sizeof path, "%.*slibnvrtc-builtins.so.%d.%d",
                (int)(kiln_file_name(compiler->path) - compiler->path), compiler->path,
                KILN_CUDA_DOTTED(compiler->version));
    if (!dlopen(path, RTLD_LAZY | RTLD_LOCAL))
        kiln_core->trace("cuda: %s", dlerror());
}

static bool load(kiln_nvrtc *compiler, char *reasons)
{
    if (compiler->loaded)
        return true;
    void *library = dlopen(compiler->path, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        blame(reasons, compiler);
        kiln_append(reasons, REASONS_BYTES, "does not load: %s", dlerror());
        return false;
    }
    const char *missing = kiln_library_resolve(library, symbols, KILN_COUNT_OF(symbols), &compiler->api);
    int major = 0, minor = 0;
    if (compiler->api.nvrtcVersion && compiler->api.nvrtcVersion(&major, &minor) == KILN_NVRTC_SUCCESS)
        compiler->version = 1000 * major + 10 * minor;
    if (missing) {
        blame(reasons, compiler);
        kiln_append(reasons, REASONS_BYTES, "lacks %s, and Kiln needs NVRTC 11.2 or later", missing);
        return false;
    }
    preload_builtins(compiler);
    compiler->loaded = true;
    return true;
}

/* Machine code for a Tegra chip runs on that chip alone, and no other's is promised to run there. */
static bool is_tegra(int capability)
{
    static const int chips[] = {53, 62, 72, 87, 88, 101, 110};
    for (size_t i = 0; i < KILN_COUNT_OF(chips); i++)
        if (chips[i] == capability)
            return true;
    return false;
}

/* The newest architecture that the compiler knows and that is not newer than the card; 0 if there is none. */
static int nearest_architecture(const kiln_nvrtc *compiler, int capability)
{
    int architectures[MAX_ARCHITECTURES] = {0};
    int count = 0, nearest = 0;
    if (compiler->api.nvrtcGetNumSupportedArchs(&count) || count > MAX_ARCHITECTURES ||
        compiler->api.nvrtcGetSupportedArchs(architectures))
        return 0;
    for (int i = 0; i < count; i++)
        if (architectures[i] == capability ||
            (architectures[i] < capability && architectures[i] > nearest && !is_tegra(architectures[i])))
            nearest = architectures[i];
    return nearest;
}

/* Machine code runs on cards of its generation, under any driver of its compiler's major version. A card
 * of a later generation needs PTX, and then a driver at least as new as the compiler. */
static bool aim(kiln_cuda_device *device, const kiln_nvrtc *compiler, char *reasons)
{
    int capability = device->card->capability, target = nearest_architecture(compiler, capability);
    bool is_ptx = is_tegra(capability) ? target != capability : target / 10 != capability / 10;
    if (target == 0 || (is_ptx && compiler->version > device->driver->version)) {
        blame(reasons, compiler);
        kiln_append(reasons, REASONS_BYTES, "has no code for this card%s",
                    target ? ", and its PTX needs a driver of its own version" : "");
        return false;
    }
    device->compiler = compiler;
    device->target = target;
    device->target_is_ptx = is_ptx;
    kiln_core->trace("cuda: compiling for %s_%d with NVRTC %d.%d (%s)", is_ptx ? "compute" : "sm", target,
                     KILN_CUDA_DOTTED(compiler->version), compiler->path);
    return true;
}

static kiln_status choose_compiler(kiln_cuda_device *device)
{
    kiln_cuda_driver *driver = device->driver;
    char reasons[REASONS_BYTES] = "";
    pthread_mutex_lock(&driver->compiler_lock);
    bool chosen = device->compiler != NULL;
    for (uint32_t i = 0; i < driver->compiler_count && !chosen; i++) {
        kiln_nvrtc *compiler = &driver->compilers[i];
        /* Judged again once loaded, when its version is certain. */
        chosen = may_suit(driver, device->card, compiler, reasons) && load(compiler, reasons) &&
                 may_suit(driver, device->card, compiler, reasons) && aim(device, compiler, reasons);
    }
    pthread_mutex_unlock(&driver->compiler_lock);
    return chosen ? KILN_OK : fail_to_choose(driver, device->card, reasons);
}

static kiln_status fail_to_compile(const kiln_nvrtc *compiler, kiln_nvrtc_program program,
                                   kiln_cuda_result error)
{
    if (error == KILN_NVRTC_ERROR_OUT_OF_MEMORY)
        return kiln_out_of_memory();
    char words[REASONS_BYTES] = "";
    blame(words, compiler);
    if (error == KILN_NVRTC_ERROR_BUILTIN_OPERATION_FAILURE)
        return kiln_core->fail(
            KILN_ERROR_COMPILE,
            "%scannot load libnvrtc-builtins.so.%d.%d; reinstall it with that file beside it", words,
            KILN_CUDA_DOTTED(compiler->version));
    size_t bytes = 0;
    if (program)
        compiler->api.nvrtcGetProgramLogSize(program, &bytes);
    char *log = calloc(bytes + 1, 1);
    if (log && bytes > 0)
        compiler->api.nvrtcGetProgramLog(program, log);
    kiln_status status = kiln_core->fail(KILN_ERROR_COMPILE, "%sdid not compile a kernel (error %u)\n%s",
                                         words, error, log ? log : "");
    free(log);
    return status;
}

static kiln_cuda_result translate(const kiln_cuda_device *device, kiln_nvrtc_program program)
{
    char target[64] = "";
    kiln_append(target, sizeof target, "--gpu-architecture=%s_%d", device->target_is_ptx ? "compute" : "sm",
                device->target);
    const char *options[] = {target,
                             "--std=c++17",
                             "--device-as-default-execution-space",
                             "--disable-warnings",
                             "--fmad=false",
                             "--prec-div=true",
                             "--prec-sqrt=true",
                             "--ftz=false",
                             "--no-cache"};
    int count = (int)KILN_COUNT_OF(options) - (device->compiler->version < FIRST_WITH_CACHE);
    return device->compiler->api.nvrtcCompileProgram(program, count, options);
}

static kiln_cuda_result extract(const kiln_cuda_device *device, kiln_nvrtc_program program,
                                kiln_binary *binary)
{
    const kiln_nvrtc_api *api = &device->compiler->api;
    size_t bytes = 0;
    kiln_cuda_result error =
        (device->target_is_ptx ? api->nvrtcGetPTXSize : api->nvrtcGetCUBINSize)(program, &bytes);
    if (error || bytes == 0)
        return error ? error : KILN_NVRTC_ERROR_COMPILATION;
    char *data = malloc(bytes);
    if (!data)
        return KILN_NVRTC_ERROR_OUT_OF_MEMORY;
    error = (device->target_is_ptx ? api->nvrtcGetPTX : api->nvrtcGetCUBIN)(program, data);
    if (error)
        free(data);
    else
        *binary = (kiln_binary){data, bytes};
    return error;
}

static kiln_status run_compiler(const kiln_cuda_device *device, const char *source, kiln_binary *binary)
{
    const kiln_nvrtc_api *api = &device->compiler->api;
    kiln_nvrtc_program program = NULL;
    kiln_cuda_result error = api->nvrtcCreateProgram(&program, source, "kiln.cu", 0, NULL, NULL);
    if (!error)
        error = translate(device, program);
    if (!error)
        error = extract(device, program, binary);
    kiln_status status = error ? fail_to_compile(device->compiler, program, error) : KILN_OK;
    if (program)
        api->nvrtcDestroyProgram(&program);
    return status;
}

kiln_status kiln_cuda_compile(void *state, const char *source, kiln_binary *binary)
{
    kiln_cuda_device *device = state;
    kiln_shield shield;
    kiln_shield_raise(&shield);
    kiln_status status = choose_compiler(device);
    if (status == KILN_OK)
        status = run_compiler(device, source, binary);
    kiln_shield_lower(&shield);
    return status;
}
