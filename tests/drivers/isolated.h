/* Runs a test in a forked child with an empty folder of its own, since a process starts a driver only once.
 */
#ifndef KILN_TESTS_DRIVERS_ISOLATED_H
#define KILN_TESTS_DRIVERS_ISOLATED_H

#include "plugin.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT_OF(list) (sizeof(list) / sizeof *(list))

/* No test needs a tenth of this. It turns a hang into a failure. */
enum { ISOLATED_SECONDS = 120 };

/* The exit status of a child that lacks what its test needs. */
enum { ISOLATED_SKIPPED = 77 };

static char scratch[] = P_tmpdir "/kiln-test-XXXXXX";

/* A string that lasts for the next fifteen calls. */
__attribute__((format(printf, 1, 2))) static inline char *text_of(const char *format, ...)
{
    static char texts[16][PATH_MAX];
    static unsigned next;
    char *text = texts[next++ % COUNT_OF(texts)];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, PATH_MAX, format, arguments);
    va_end(arguments);
    return text;
}

static inline char *in_scratch(const char *name)
{
    return text_of("%s/%s", scratch, name);
}

/* Makes the folders above `name` too. */
static inline void put_file(const char *name, const void *data, size_t bytes)
{
    char *path = in_scratch(name);
    assert_true(kiln_make_folder(text_of("%.*s", (int)(strrchr(path, '/') - path), path)));
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0700);
    assert_true(kiln_write_all(file, data, bytes));
    close(file);
}

static inline void put_text(const char *name, const char *text)
{
    put_file(name, text, strlen(text));
}

/* Copies a shared object. If `without` is not NULL, the copy has no symbol of that name. */
static inline void put_library(const char *name, const char *original, const char *without)
{
    static char data[4 << 20];
    int file = open(original, O_RDONLY);
    ssize_t bytes = read(file, data, sizeof data);
    close(file);
    assert_in_range(bytes, 1, sizeof data - 1);
    for (char *at = data;
         without && (at = memmem(at, (size_t)(data + bytes - at), without, strlen(without) + 1));)
        *at = '_';
    put_file(name, data, (size_t)bytes);
}

/* The header of a library for another architecture than any that Kiln runs on. */
static inline void put_foreign_library(const char *name)
{
    const char header[64] = {0x7F, 'E', 'L', 'F', 1, 1, 1, [16] = 3, [18] = 3};
    put_file(name, header, sizeof header);
}

static inline int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

/* Orphans come to this process, so it also sees whether the child left one behind. */
static inline void isolate(void (*test)(const void *argument), const void *argument)
{
    memset(strrchr(scratch, '-') + 1, 'X', strlen("XXXXXX"));
    assert_non_null(mkdtemp(scratch));
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    (void)fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        setenv("KILN_CACHE_DIR", in_scratch("cache"), 1);
        alarm(ISOLATED_SECONDS);
        test(argument);
        (void)fflush(NULL);
        if (getenv("TEST_COVERAGE")) /* counts are written at exit */
            exit(0);
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    while ((child = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    if (WIFEXITED(status) && WEXITSTATUS(status) == ISOLATED_SKIPPED)
        skip();
    assert_int_equal(status, 0);
    assert_int_equal(child, -1);
}

static kiln_text listed;

static inline void list_driver(void *context, const kiln_driver *driver)
{
    (void)context;
    kiln_text_print(&listed, "%s = %s: %s\n", driver->label, driver->name,
                    driver->fault ? driver->fault : "sound");
    for (const char *const *file = driver->files; *file; file++)
        kiln_text_print(&listed, "  %s\n", *file);
}

/* "label = name: fault" for each driver that a plugin finds, and below it its files. Lasts until the next
 * call. */
static inline const char *list_drivers(const char *file)
{
    listed.length = 0;
    kiln_text_print(&listed, "\n");
    load_plugin(file);
    plugin->find_drivers(list_driver, NULL);
    return listed.data;
}

/* Goes through every slot that an evaluation uses. The kernel `run` must add its two words to the first
 * element. */
static inline kiln_status add_on_device(const char *source)
{
    uint64_t word = 100;
    void *memory = NULL, *program = NULL;
    kiln_status status = plugin->allocate(device, sizeof word, &memory);
    if (status != KILN_OK)
        return status;
    if ((status = plugin->write(device, memory, 0, &word, sizeof word)) == KILN_OK &&
        (status = build_program(source, &program)) == KILN_OK) {
        if ((status = launch(program, "run", 1, 1, memory, 20, 3)) == KILN_OK)
            status = plugin->read(device, memory, 0, &word, sizeof word);
        plugin->unload(device, program);
    }
    plugin->release(device, memory, sizeof word);
    assert_true(status != KILN_OK || word == 123);
    return status;
}

/* Sets `variable` to each of the faults in turn. Each must give an error that the device and its memory
 * outlive. */
static inline void survive_each(const char *variable, const char *const *faults, const char *source)
{
    uint64_t kept = 77;
    void *witness = allocate(sizeof kept);
    assert_ok(plugin->write(device, witness, 0, &kept, sizeof kept));
    for (; *faults; faults++) {
        setenv(variable, *faults, 1);
        kiln_status status = add_on_device(source);
        unsetenv(variable);
        if (status != KILN_ERROR_MEMORY && status != KILN_ERROR_COMPILE)
            fail_msg("%s gave status %d: %s", *faults, status, kiln_failure_message());
        assert_ok(add_on_device(source));
    }
    assert_ok(plugin->read(device, witness, 0, &kept, sizeof kept));
    assert_int_equal(kept, 77);
}

typedef struct isolated_test {
    void (*run)(const void *argument);
} isolated_test;

static inline void run_isolated(void **state)
{
    isolate(((const isolated_test *)*state)->run, NULL);
}

/* clang-format off */
#define ISOLATED(test) {#test, run_isolated, NULL, NULL, &(isolated_test){test}}
/* clang-format on */

#endif
