/* The readers of files, of the helper's pipe and of an order of backends. */
#include "readers.h"

#include "backend/cache.h"
#include "backend/order.h"
#include "backend/probe.h"
#include "base/system.h"

#include <kiln.h>

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char folder[] = "/tmp/kiln-fuzz-XXXXXX";
static const char key[] = "the key", value[] = "the value";

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

void fuzz_begin(void)
{
    PROMISE(mkdtemp(folder) && atexit(remove_folder) == 0);
    setenv("KILN_CACHE_DIR", folder, 1);
    setenv("KILN_BACKENDS", "cpu", 1);
    setenv("KILN_CPU_TIER", "interpret", 1);
}

fuzz_file fuzz_file_holding(const char *data, size_t bytes)
{
    fuzz_file file = {.descriptor = memfd_create("input", 0)};
    PROMISE(kiln_write_all(file.descriptor, data, bytes) && lseek(file.descriptor, 0, SEEK_SET) == 0);
    (void)snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.descriptor);
    return file;
}

/* An array is no larger than its file, and can be read to its last element. */
static bool read_npy(const char *data, size_t bytes)
{
    fuzz_file file = fuzz_file_holding(data, bytes);
    kiln_array *array = kiln_load_npy(file.path);
    close(file.descriptor);
    if (!array) {
        PROMISE(kiln_error_code() == KILN_ERROR_FILE && strstr(kiln_error(), file.path));
        return false;
    }
    char *elements = malloc(bytes), *text = kiln_to_string(array);
    PROMISE(text && kiln_to_host(array, elements, bytes) == KILN_OK);
    free(elements);
    free(text);
    kiln_release(array);
    return true;
}

static void sample_npy(kiln_text *input)
{
    static const char start[] =
        "\x93NUMPY\1\0\x3c\0{'descr': '>f4', 'fortran_order': True, 'shape': (2, 3), } \n";
    kiln_text_append(input, start, sizeof start - 1);
    kiln_text_print(input, "%64s", "the elements");
}

/* Stores the value, and opens the file that holds it. */
static int open_entry(void)
{
    char pattern[sizeof folder + 64];
    glob_t found;
    kiln_cache_write(KILN_CACHE_PROGRAM, key, value, sizeof value);
    (void)snprintf(pattern, sizeof pattern, "%s/*/*.program", folder);
    PROMISE(glob(pattern, 0, NULL, &found) == 0);
    int file = open(found.gl_pathv[0], O_RDWR);
    globfree(&found);
    return file;
}

static bool read_cache_entry(const char *data, size_t bytes)
{
    int file = open_entry();
    PROMISE(ftruncate(file, 0) == 0 && kiln_write_all(file, data, bytes) && close(file) == 0);
    kiln_binary found;
    if (!kiln_cache_read(KILN_CACHE_PROGRAM, key, &found))
        return false;
    PROMISE(found.bytes <= bytes && memmem(data, bytes, found.data, found.bytes));
    free(found.data);
    return true;
}

static void sample_cache_entry(kiln_text *input)
{
    char data[256];
    int file = open_entry();
    ssize_t bytes = read(file, data, sizeof data);
    PROMISE(bytes > 0 && close(file) == 0);
    kiln_text_append(input, data, (size_t)bytes);
}

#define IS_TERMINATED(text) (memchr(text, '\0', sizeof(text)) != NULL)

/* What the rest of the library takes for granted. */
static void check_verdict(const kiln_verdict *verdict)
{
    PROMISE(verdict->device_count <= KILN_MAX_DEVICES && IS_TERMINATED(verdict->fault));
    for (uint32_t i = 0; i < verdict->device_count; i++) {
        const kiln_device_info *info = &verdict->devices[i].info;
        PROMISE(IS_TERMINATED(verdict->devices[i].fault) && IS_TERMINATED(info->name) &&
                IS_TERMINATED(info->versions) && IS_TERMINATED(info->identity));
        PROMISE(info->kind <= KILN_DEVICE_CPU);
    }
}

static bool read_cached_verdict(const char *data, size_t bytes)
{
    static kiln_verdict verdict;
    kiln_cache_write(KILN_CACHE_VERDICT, key, data, bytes);
    bool stands = kiln_verdict_recall(key, &verdict);
    if (stands)
        check_verdict(&verdict);
    return stands;
}

static bool read_helper_record(const char *data, size_t bytes)
{
    static kiln_source source = {.label = "the driver"};
    static kiln_probe probe;
    probe = (kiln_probe){.source = &source,
                         .key = key,
                         .pipe = fuzz_file_holding(data, bytes).descriptor,
                         .started = kiln_seconds()};
    while (probe.pipe >= 0)
        kiln_probe_advance(&probe, INFINITY);
    check_verdict(&probe.verdict);
    return !*probe.verdict.fault;
}

/* The strings fill their fields, so that one damaged byte can take a terminator away. */
static void sample_verdict(kiln_text *input)
{
    static kiln_verdict verdict = {.seal = KILN_VERDICT_SEAL, .device_count = KILN_MAX_DEVICES};
    for (int i = 0; i < KILN_MAX_DEVICES; i++) {
        kiln_device_info *info = &verdict.devices[i].info;
        memset(info->name, 'n', sizeof info->name - 1);
        memset(info->versions, 'v', sizeof info->versions - 1);
        memset(info->identity, 'i', sizeof info->identity - 1);
    }
    kiln_text_append(input, (const char *)&verdict, sizeof verdict);
}

/* An order's plainest spelling reads as itself. */
static bool read_order(const char *data, size_t bytes)
{
    static kiln_order order, again;
    char *text = strndup(data, bytes);
    kiln_status status = kiln_order_parse(text, &order);
    free(text);
    if (status == KILN_OK)
        PROMISE(kiln_order_parse(order.text, &again) == KILN_OK && strcmp(order.text, again.text) == 0);
    else
        PROMISE(kiln_error_code() == status && *kiln_error());
    return status == KILN_OK;
}

static void sample_order(kiln_text *input)
{
    kiln_text_print(input, "OpenCL : gpu, opencl:accelerator,cuda:12 , cpu");
}

const fuzz_reader fuzz_readers[] = {{"npy", read_npy, sample_npy},
                                    {"arrayfire", fuzz_read_arrayfire, fuzz_sample_arrayfire},
                                    {"cache_entry", read_cache_entry, sample_cache_entry},
                                    {"cached_verdict", read_cached_verdict, sample_verdict},
                                    {"helper_record", read_helper_record, sample_verdict},
                                    {"order", read_order, sample_order},
                                    {"settings", fuzz_read_settings, fuzz_sample_settings},
                                    {0}};
