/* Finds the CUDA driver and every installed NVRTC, and reads their versions from file names, loading none. */
#include "cuda/state.h"

#include "common/library.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NVRTC_FILES "libnvrtc.so*"
#define BUILTINS_FILES "libnvrtc-builtins.so.*"
#define NO_NVRTC                                                                                             \
    "no NVRTC (libnvrtc.so) was found, and Kiln compiles its kernels with it; install version 11.2 or "      \
    "later "                                                                                                 \
    "from the CUDA toolkit, conda (cuda-nvrtc) or pip (nvidia-cuda-nvrtc), or name it in KILN_NVRTC"

/* `folders` is a pattern too. */
static void search_below(kiln_paths *paths, const char *root, const char *folders, const char *pattern)
{
    char whole[PATH_MAX] = "";
    kiln_append(whole, sizeof whole, "%s/%s", folders, pattern);
    kiln_paths_match(paths, root, whole);
}

static void search_toolkit(kiln_paths *paths, const char *root, const char *pattern)
{
    search_below(paths, root, "lib64", pattern);
    search_below(paths, root, "lib", pattern);
}

/* pip uses nvidia/cu13/lib, and before CUDA 13 a folder for each library, such as nvidia/cuda_nvrtc/lib. */
static void search_python(kiln_paths *paths, const char *prefix, const char *pattern)
{
    search_below(paths, prefix, "lib/python3*/*-packages/nvidia/*/lib", pattern);
}

/* The folder above the first one of PATH that has `program`; empty if there is none. */
static const char *prefix_of(const char *program, char prefix[PATH_MAX])
{
    kiln_paths folders = {0};
    kiln_paths_split(&folders, kiln_variable("PATH"));
    prefix[0] = '\0';
    for (size_t i = 0; i < folders.count && !prefix[0]; i++) {
        char path[PATH_MAX] = "";
        kiln_append(path, sizeof path, "%s/%s", folders.items[i], program);
        if (path[0] == '/' && access(path, X_OK) == 0)
            kiln_append(prefix, PATH_MAX, "%s/..", folders.items[i]);
    }
    kiln_paths_free(&folders);
    return prefix;
}

void kiln_cuda_search(kiln_paths *paths, const char *pattern)
{
    char prefix[PATH_MAX];
    search_toolkit(paths, kiln_variable("CUDA_HOME"), pattern);
    search_toolkit(paths, kiln_variable("CUDA_PATH"), pattern);
    search_toolkit(paths, kiln_variable("CONDA_PREFIX"), pattern);
    search_python(paths, kiln_variable("CONDA_PREFIX"), pattern);
    search_python(paths, kiln_variable("VIRTUAL_ENV"), pattern);
    kiln_library_search(paths, pattern);
    search_toolkit(paths, prefix_of("nvcc", prefix), pattern);
    search_python(paths, prefix_of("python3", prefix), pattern);
    search_below(paths, kiln_variable("HOME"), ".local/lib/python3*/site-packages/nvidia/*/lib", pattern);
    search_python(paths, "/usr/local", pattern);
    search_below(paths, "/usr/local", "cuda*/lib64", pattern);
    search_toolkit(paths, "/opt/cuda", pattern);
}

/* Real paths, so that a library's links count once. The stubs that toolkits ship for linking are left out. */
static void find_compilers(kiln_paths *compilers)
{
    kiln_paths chosen = {0}, matches = {0};
    kiln_paths_split(&chosen, kiln_core->setting("KILN_NVRTC"));
    for (size_t i = 0; i < chosen.count; i++) {
        if (kiln_is_folder(chosen.items[i])) {
            kiln_paths_match(&matches, chosen.items[i], NVRTC_FILES);
            search_toolkit(&matches, chosen.items[i], NVRTC_FILES);
        } else {
            kiln_paths_add(&matches, chosen.items[i]);
        }
    }
    if (chosen.count == 0)
        kiln_cuda_search(&matches, NVRTC_FILES);
    for (size_t i = 0; i < matches.count; i++) {
        char *real = realpath(matches.items[i], NULL);
        if (real && !strstr(real, "/stubs/"))
            kiln_paths_add(compilers, real);
        free(real);
    }
    kiln_paths_free(&matches);
    kiln_paths_free(&chosen);
}

/* Adds the files beside an NVRTC that hold its built-in functions. */
static void find_builtins(kiln_paths *paths, const char *compiler)
{
    char *folder = strndup(compiler, (size_t)(kiln_file_name(compiler) - compiler));
    kiln_paths_match(paths, folder, BUILTINS_FILES);
    free(folder);
}

static void explain_absence(char *words, size_t size)
{
    const char *chosen = kiln_core->setting("KILN_NVRTC");
    if (chosen)
        kiln_append(
            words, size,
            "KILN_NVRTC is \"%.600s\", where there is no libnvrtc.so; name the library or its folder, "
            "or unset the variable",
            chosen);
    else
        kiln_append(words, size, NO_NVRTC);
}

static void report(const char *path, void (*found)(void *, const kiln_driver *), void *context)
{
    static const char *const variables[] = {"KILN_NVRTC",
                                            "LD_LIBRARY_PATH",
                                            "CUDA_VISIBLE_DEVICES",
                                            "CUDA_DEVICE_ORDER",
                                            "CUDA_FORCE_PTX_JIT",
                                            "CUDA_DISABLE_PTX_JIT",
                                            NULL};
    kiln_paths files = {0};
    find_compilers(&files);
    size_t compilers = files.count;
    for (size_t i = 0; i < compilers; i++)
        find_builtins(&files, files.items[i]);
    kiln_paths_add(&files, path);
    kiln_paths_add(&files, "/sys/module/nvidia"); /* made anew when the kernel module is loaded */

    char fault[1024] = "";
    const char *flaw = kiln_library_fault(path);
    if (flaw)
        kiln_append(fault, sizeof fault, "the library %s; reinstall the NVIDIA driver", flaw);
    else if (compilers == 0)
        explain_absence(fault, sizeof fault);
    kiln_paths stand_ins = {0};
    for (size_t passed_over = 1; passed_over < compilers; passed_over++) {
        char name[PATH_MAX] = "";
        kiln_append(name, sizeof name, "%s" KILN_CUDA_PASSING_OVER "%zu", path, passed_over);
        kiln_paths_add(&stand_ins, name);
    }
    kiln_driver driver = {path,
                          path,
                          fault[0] ? fault : NULL,
                          (const char *const *)files.items,
                          variables,
                          (const char *const *)stand_ins.items};
    if (files.items)
        found(context, &driver);
    kiln_paths_free(&stand_ins);
    kiln_paths_free(&files);
}

void kiln_cuda_find_drivers(void (*found)(void *context, const kiln_driver *driver), void *context)
{
    kiln_paths matches = {0};
    kiln_library_search(&matches, "libcuda.so.1");
    const char *path = kiln_library_choose(&matches);
    if (path)
        report(path, found, context);
    kiln_paths_free(&matches);
}

/* 12040 for "libnvrtc.so.12.4.127", 13000 for "libnvrtc.so.13", and 0 for a name with no number. */
static int version_in_name(const char *path)
{
    const char *numbers = strstr(kiln_file_name(path), ".so.");
    if (!numbers)
        return 0;
    char *end;
    unsigned long major = strtoul(numbers + strlen(".so."), &end, 10);
    unsigned long minor = *end == '.' ? strtoul(end + 1, NULL, 10) : 0;
    return major < 100 && minor < 100 ? (int)(major * 1000 + minor * 10) : 0;
}

/* pip's file is named by its soname, which lacks the minor version; the built-ins' name has it. */
static int version_of(const char *compiler)
{
    int version = version_in_name(compiler);
    kiln_paths builtins = {0};
    find_builtins(&builtins, compiler);
    for (size_t i = 0; i < builtins.count; i++) {
        int exact = version_in_name(builtins.items[i]);
        if (exact / 1000 == version / 1000 && exact > version)
            version = exact;
    }
    kiln_paths_free(&builtins);
    return version;
}

/* Newest first, since that one is likeliest to know the card; equals stay in the order of the search. */
static void insert_compiler(kiln_cuda_driver *driver, const char *path)
{
    kiln_nvrtc compiler = {.path = strdup(path), .version = version_of(path)};
    if (!compiler.path)
        return;
    uint32_t place = driver->compiler_count++;
    for (; place > 0 && driver->compilers[place - 1].version < compiler.version; place--)
        driver->compilers[place] = driver->compilers[place - 1];
    driver->compilers[place] = compiler;
}

kiln_status kiln_cuda_list_compilers(kiln_cuda_driver *driver, uint32_t passed_over)
{
    kiln_paths paths = {0};
    find_compilers(&paths);
    for (size_t i = 0; i < paths.count && i < KILN_CUDA_MAX_COMPILERS; i++)
        insert_compiler(driver, paths.items[i]);
    kiln_paths_free(&paths);
    for (; passed_over > 0 && driver->compiler_count > 0; passed_over--) {
        free(driver->compilers[0].path);
        memmove(driver->compilers, driver->compilers + 1,
                --driver->compiler_count * sizeof *driver->compilers);
    }
    if (driver->compiler_count > 0)
        return KILN_OK;
    char words[1024] = "";
    explain_absence(words, sizeof words);
    return kiln_core->fail(KILN_ERROR_UNSUPPORTED, "%s", words);
}
