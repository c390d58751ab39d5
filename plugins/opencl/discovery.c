/* Lists the installed OpenCL drivers from .icd files and the loaders' variables, running none of them. */
#include "opencl/opencl.h"

#include "common/library.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SYSTEM_VENDORS "/etc/OpenCL/vendors"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define FAULT_BYTES 1024

/* What changes the devices that a driver lists, or whether it works. pocl runs `ld` from PATH. */
static const char *const variables[] = {"KILN_OPENCL_SCHEDULE",
                                        "LD_LIBRARY_PATH",
                                        "PATH",
                                        "POCL_DEVICES",
                                        "POCL_CACHE_DIR",
                                        "POCL_MAX_PTHREAD_COUNT",
                                        "POCL_CPU_MAX_CU_COUNT",
                                        "POCL_MEMORY_LIMIT",
                                        "POCL_EXTRA_BUILD_FLAGS",
                                        "CUDA_VISIBLE_DEVICES",
                                        "ROCR_VISIBLE_DEVICES",
                                        "GPU_DEVICE_ORDINAL",
                                        "ZE_AFFINITY_MASK",
                                        "RUSTICL_ENABLE",
                                        "RUSTICL_FEATURES",
                                        NULL};

typedef struct discovery {
    void (*found)(void *context, const kiln_driver *driver);
    void *context;
    kiln_paths seen; /* real paths: two .icd files often name one library */
} discovery;

static void report(const discovery *search, const char *label, const char *library, const char *fault)
{
    const char *files[] = {library, label[0] == '/' && label != library ? label : NULL, NULL};
    kiln_driver driver = {library, label, *fault ? fault : NULL, files, variables, NULL};
    search->found(search->context, &driver);
}

/* `name` is a library as dlopen takes it, and `label` what named it. */
static void report_library(discovery *search, const char *label, const char *name)
{
    kiln_paths matches = {0};
    if (strchr(name, '/'))
        kiln_paths_add(&matches, name);
    else
        kiln_library_search(&matches, name);
    const char *path = kiln_library_choose(&matches);
    const char *flaw = path ? kiln_library_fault(path) : "is not installed";
    if (!path)
        path = name;

    char fault[FAULT_BYTES] = "";
    if (flaw)
        kiln_append(fault, sizeof fault, "its library %.600s %s; reinstall that driver, or remove the entry",
                    path, flaw);
    else if (strstr(kiln_file_name(path), "libpocl"))
        kiln_pocl_cannot_run(fault, sizeof fault);

    char *real = flaw ? NULL : realpath(path, NULL);
    if (!real || kiln_paths_add(&search->seen, real))
        report(search, label, path, fault);
    free(real);
    kiln_paths_free(&matches);
}

/* The first line that is not blank, without the space around it. */
static char *first_line(char *text)
{
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    text += strspn(text, " \t\r\n");
    size_t length = strcspn(text, "\r\n");
    while (length > 0 && strchr(" \t", text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

static void report_icd_file(discovery *search, const char *path)
{
    char text[PATH_MAX] = "";
    ssize_t length = kiln_read_start(path, text, sizeof text - 1);
    if (length < 0) {
        report(search, path, path,
               "the file cannot be read or is a dangling link; reinstall that driver, or remove the file");
    } else if (length > 1 && memchr(text, '\0', length < 4 ? 2 : 4)) {
        report(search, path, path,
               "the file is UTF-16 or binary; save it as UTF-8, holding the library's name");
    } else {
        const char *name = first_line(text);
        if (*name)
            report_library(search, path, name);
        else
            report(search, path, path, "the file is empty; reinstall that driver, or remove the file");
    }
}

static void report_folder(discovery *search, const char *folder, const char *pattern)
{
    kiln_paths files = {0};
    kiln_paths_match(&files, folder, pattern);
    for (size_t i = 0; i < files.count; i++)
        report_icd_file(search, files.items[i]);
    kiln_paths_free(&files);
}

/* OCL_ICD_VENDORS is a folder, an .icd file (a bare name is first sought in `folder`) or a library. */
static void report_choice(discovery *search, const char *choice, const char *folder)
{
    char inside[PATH_MAX] = "";
    kiln_append(inside, sizeof inside, "%s/%s", folder, choice);
    if (kiln_is_folder(choice))
        report_folder(search, choice, "*.icd");
    else if (fnmatch("*.icd", choice, 0) == 0)
        report_icd_file(search, !strchr(choice, '/') && access(inside, F_OK) == 0 ? inside : choice);
    else if (strstr(kiln_file_name(choice), ".so") || access(choice, F_OK) == 0)
        report_library(search, "OCL_ICD_VENDORS", choice);
    else
        kiln_core->trace("opencl: OCL_ICD_VENDORS names %s, which does not exist: no drivers", choice);
}

void kiln_opencl_find_drivers(void (*found)(void *context, const kiln_driver *driver), void *context)
{
    discovery search = {found, context, {0}};

    kiln_paths libraries = {0};
    kiln_paths_split(&libraries, kiln_variable("OCL_ICD_FILENAMES"));
    for (size_t i = 0; i < libraries.count; i++)
        report_library(&search, "OCL_ICD_FILENAMES", libraries.items[i]);
    kiln_paths_free(&libraries);

    const char *choice = kiln_variable("OCL_ICD_VENDORS");
    const char *folder = kiln_variable("OPENCL_VENDOR_PATH");
    if (choice) {
        report_choice(&search, choice, folder ? folder : SYSTEM_VENDORS);
    } else if (folder) {
        report_folder(&search, folder, "*.icd");
    } else {
        report_folder(&search, kiln_variable("CONDA_PREFIX"), "etc/OpenCL/vendors/*.icd");
        report_folder(&search, SYSTEM_VENDORS, "*.icd");
    }
    kiln_paths_free(&search.seen);
}
