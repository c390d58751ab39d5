/* Fails each file operation of a save, a load and the cache in turn: once, for good, and by killing the
 * process there. A file must then hold its old contents or its new ones, an error must name it, no descriptor
 * may stay open, and the same call must work afterwards. */
#include "child.h"
#include "inject.h"

#include "backend/cache.h"

#include <arrayfire.h>

#include <ftw.h>
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* More bytes than stdio buffers, so that an array takes several calls. */
enum { LENGTH = 3000, OLD = 1, NEW = 2, NEVER_STRUCK = 3, FAILED = 4 };
#define PATH "saved"

static int32_t elements[LENGTH];

static int32_t *filled_with(int version)
{
    for (int i = 0; i < LENGTH; i++)
        elements[i] = version * (i + 1);
    return elements;
}

/* The version that was just read into `elements`, which must be whole. */
static int version_read(void)
{
    for (int i = 0; i < LENGTH; i++)
        ENSURE(elements[i] == elements[0] * (i + 1));
    return elements[0];
}

static bool kiln_outcome(bool worked)
{
    ENSURE(worked || (kiln_error_code() == KILN_ERROR_FILE && strstr(kiln_error(), PATH)));
    return worked;
}

static bool save_npy(int version)
{
    kiln_array *array = kiln_from_host(filled_with(version), KILN_I32, KILN_SHAPE(LENGTH));
    bool saved = kiln_outcome(kiln_save_npy(PATH, array) == KILN_OK);
    kiln_release(array);
    return saved;
}

static int load_npy(void)
{
    kiln_array *array = kiln_load_npy(PATH);
    if (!kiln_outcome(array))
        return 0;
    ENSURE(kiln_to_host(array, elements, sizeof elements) == KILN_OK);
    kiln_release(array);
    return version_read();
}

static bool af_outcome(af_err error)
{
    char *message = NULL;
    af_get_last_error(&message, NULL);
    ENSURE(error == AF_SUCCESS || strstr(message, PATH));
    af_free_host(message);
    return error == AF_SUCCESS;
}

static bool save_under(const char *key, int version, bool append)
{
    af_array array = NULL;
    ENSURE(af_create_array(&array, filled_with(version), 1, &(dim_t){LENGTH}, s32) == AF_SUCCESS);
    bool saved = af_outcome(af_save_array(&(int){0}, key, array, PATH, append));
    af_release_array(array);
    return saved;
}

static int read_under(const char *key)
{
    af_array array = NULL;
    if (!af_outcome(af_read_array_key(&array, PATH, key)))
        return 0;
    ENSURE(af_get_data_ptr(elements, array) == AF_SUCCESS && af_release_array(array) == AF_SUCCESS);
    return version_read();
}

static bool save_arrayfire(int version)
{
    return save_under("only", version, false);
}

static int load_arrayfire(void)
{
    return read_under("only");
}

static bool append_arrayfire(int version)
{
    return save_under(version == OLD ? "old" : "new", version, true);
}

/* The last array of the file; the one before it must be there too. */
static int load_appended(void)
{
    int index = -1, old = read_under("old");
    if (!old || !af_outcome(af_read_array_key_check(&index, PATH, "new")))
        return 0;
    ENSURE(old == OLD);
    return index < 0 ? OLD : read_under("new");
}

/* The cache tells nobody of trouble, so whether it worked shows only in reading. */
static int read_cache(void)
{
    kiln_binary found;
    if (!kiln_cache_read(KILN_CACHE_PROGRAM, "key", &found))
        return 0;
    ENSURE(found.bytes == sizeof elements);
    memcpy(elements, found.data, sizeof elements);
    free(found.data);
    return version_read();
}

static bool write_cache(int version)
{
    kiln_cache_write(KILN_CACHE_PROGRAM, "key", filled_with(version), sizeof elements);
    return true;
}

typedef struct format {
    const char *name;
    bool (*save)(int version);
    int (*load)(void); /* the version, or 0 on failure */
} format;

static const format formats[] = {{"npy", save_npy, load_npy},
                                 {"arrayfire", save_arrayfire, load_arrayfire},
                                 {"arrayfire, appending", append_arrayfire, load_appended},
                                 {"cache", write_cache, read_cache}};

static struct {
    const format *format;
    bool saving, lasting;
    inject_kind kind;
    long spared;
} trial;

static size_t count_files(const char *pattern)
{
    glob_t found = {0};
    glob(pattern, GLOB_PERIOD, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static size_t count_own_files(void)
{
    return count_files("*") + count_files("cache/*/*.program*");
}

static int act(void)
{
    size_t descriptors = count_files("/proc/self/fd/*");
    uint64_t buffers = kiln_device_memory(kiln_get_device()).used_buffers; /* those that other threads keep */
    inject_begin(trial.kind, trial.spared, trial.lasting);
    int outcome = trial.saving ? trial.format->save(NEW) : trial.format->load();
    bool struck = inject_end();
    ENSURE(trial.saving || outcome == 0 || outcome == OLD);
    ENSURE(count_files("/proc/self/fd/*") == descriptors && (outcome || struck));
    ENSURE(trial.format->load() && kiln_device_memory(kiln_get_device()).used_buffers == buffers);
    return !struck ? NEVER_STRUCK : outcome ? EXIT_SUCCESS : FAILED;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind;
    return place->level > 0 ? remove(path) : 0;
}

/* Returns whether any call was struck. */
static bool run_trial(void)
{
    assert_int_equal(nftw(".", remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
    assert_true(trial.format->save(OLD));
    size_t files = count_own_files();
    int status = inject_status_of_watched_child(act), version = trial.format->load();
    bool killed = trial.kind == INJECT_DEATH && status == 128 + SIGKILL,
         quiet = trial.format->save == write_cache;
    bool either = killed || (quiet && status != NEVER_STRUCK);
    bool sound = !trial.saving ? version == OLD
                 : either      ? version != 0
                               : version == (status == FAILED ? OLD : NEW);
    if (!sound || !(killed || status == EXIT_SUCCESS || status == FAILED || status == NEVER_STRUCK))
        fail_msg("status %d and version %d, with call %ld%s of %s struck", status, version, trial.spared,
                 trial.lasting ? " and the rest" : "", trial.saving ? "saving" : "loading");
    /* A draft stays only if it could not be removed. */
    assert_true(killed || trial.lasting || count_own_files() == files);
    assert_true(trial.format->save(NEW));
    assert_int_equal(trial.format->load(), NEW);
    return status != NEVER_STRUCK;
}

static void strike_in_turn(inject_kind kind, bool saving, bool lasting)
{
    trial.kind = kind;
    trial.saving = saving;
    trial.lasting = lasting;
    for (trial.spared = 0; run_trial();)
        trial.spared++;
    print_message("%ld calls\n", trial.spared);
    assert_true(trial.spared > 2);
}

static void each_file_operation_fails(void **state)
{
    if (!inject_files_work())
        skip();
    trial.format = *state;
    for (int lasting = 0; lasting < 2; lasting++) {
        strike_in_turn(INJECT_FILE, true, lasting);
        strike_in_turn(INJECT_FILE, false, lasting);
    }
    strike_in_turn(INJECT_DEATH, true, false);
}

int main(void)
{
    enum { FORMATS = sizeof formats / sizeof *formats };
    char folder[] = "/tmp/kiln-files-XXXXXX";
    ENSURE(mkdtemp(folder) && chdir(folder) == 0);
    setenv("KILN_BACKENDS", "cpu", 1);
    setenv("KILN_CPU_TIER", "interpret", 1);
    setenv("KILN_CACHE_DIR", "cache", 1);
    struct CMUnitTest tests[FORMATS];
    for (size_t i = 0; i < FORMATS; i++)
        tests[i] =
            (struct CMUnitTest){formats[i].name, each_file_operation_fails, NULL, NULL, (void *)&formats[i]};
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return failed || nftw(".", remove_entry, 4, FTW_DEPTH | FTW_PHYS) || rmdir(folder);
}
