/* The disk cache: any trouble with it costs a compile and nothing else. */
#include "mock_device.h"

#include "backend/cache_folder.h"
#include "backend/program.h"
#include "backend/verdict.h"
#include "base/process.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SOURCE "kernel void first(void) {}"

static char root[] = "/tmp/kiln-cache-XXXXXX";
static mock *card;

/* Builds a program, which must come out right and without an error, and returns the number of compiles. */
static int compiles_for(const char *source)
{
    void *program = NULL;
    card->compiles = 0;
    kiln_fail(KILN_ERROR_SHAPE, "the user's error");
    assert_int_equal(kiln_program_build(&card->device, source, &program), KILN_OK);
    assert_string_equal(program, source);
    assert_string_equal(kiln_error(), "the user's error");
    free(program);
    return (int)card->compiles;
}

/* The name of the only program in the cache, whose folder is the working directory. */
static const char *only_entry(void)
{
    static char name[256];
    glob_t found;
    assert_int_equal(glob("*.program*", 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 1);
    snprintf(name, sizeof name, "%s", found.gl_pathv[0]);
    globfree(&found);
    return name;
}

static int start_with_one_entry(void **state)
{
    (void)state;
    card = mock_new(KILN_DEVICE_GPU, MIB);
    assert_int_equal(kiln_cache_clear(), KILN_OK);
    assert_int_equal(compiles_for(SOURCE), 1);
    int folder = kiln_cache_open_folder(false);
    return fchdir(folder) || close(folder);
}

static void the_key_is_the_source_and_the_device(void **state)
{
    (void)state;
    assert_int_equal(compiles_for(SOURCE), 0);
    assert_int_equal(compiles_for(SOURCE " "), 1);
    card->device.info.identity[0] = '2';
    assert_int_equal(compiles_for(SOURCE), 1);
    assert_null(kiln_program_recall(&card->device, "never compiled"));
}

static void every_damaged_byte_and_every_truncation_is_noticed(void **state)
{
    (void)state;
    struct stat status;
    assert_int_equal(stat(only_entry(), &status), 0);
    for (off_t at = 0; at < status.st_size; at++) {
        int file = open(only_entry(), O_RDWR);
        char byte = 0;
        assert_int_equal(pread(file, &byte, 1, at), 1);
        assert_int_equal(pwrite(file, &(char){(char)(byte ^ 0x40)}, 1, at), 1);
        close(file);
        assert_int_equal(compiles_for(SOURCE), 1);
        assert_int_equal(truncate(only_entry(), at), 0);
        assert_int_equal(compiles_for(SOURCE), 1);
    }
    assert_int_equal(truncate(only_entry(), (off_t)1 << 36), 0);
    assert_int_equal(compiles_for(SOURCE), 1);
    assert_int_equal(compiles_for(SOURCE), 0);
}

static void another_entry_or_kind_of_file_in_its_place_is_ignored(void **state)
{
    (void)state;
    char *name = strdup(only_entry());
    assert_int_equal(unlink(name), 0);
    assert_int_equal(compiles_for("kernel void other(void) {}"), 1);
    assert_int_equal(rename(only_entry(), name), 0);
    assert_int_equal(compiles_for(SOURCE), 1);

    assert_int_equal(unlink(name) || mkfifo(name, 0600), 0);
    assert_int_equal(compiles_for(SOURCE), 1);
    assert_int_equal(unlink(name) || symlink("target", name), 0);
    assert_int_equal(compiles_for(SOURCE), 1);
    assert_int_equal(access("target", F_OK), -1);
    assert_int_equal(unlink(name) || mkdir(name, 0700), 0);
    assert_int_equal(compiles_for(SOURCE), 1);
    assert_int_equal(rmdir(only_entry()), 0);
    free(name);
}

static void a_folder_that_others_can_write_is_not_used(void **state)
{
    (void)state;
    struct stat status;
    assert_int_equal(stat(".", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0700);
    assert_int_equal(chmod(".", 0720), 0);
    assert_int_equal(compiles_for(SOURCE), 1);
    assert_int_equal(kiln_cache_measure(&(kiln_cache_usage){0}), KILN_ERROR_FILE);
    assert_non_null(strstr(kiln_error(), "not private"));
    assert_int_equal(chmod(".", 0700), 0);
    assert_int_equal(compiles_for(SOURCE), 0);
}

/* Root may write anywhere and give files away, so as root these two stand in for another user. */
enum { NOBODY = 65534 };

static void a_folder_of_another_user_is_not_used(void **state)
{
    (void)state;
    if (chown(".", NOBODY, (gid_t)-1) != 0 || geteuid() == NOBODY)
        skip();
    int compiles = compiles_for(SOURCE) + compiles_for("another");
    assert_int_equal(chown(".", geteuid(), (gid_t)-1), 0);
    assert_int_equal(compiles, 2);
    assert_non_null(only_entry());
}

static void a_folder_that_cannot_be_written_is_still_read(void **state)
{
    (void)state;
    uid_t user = geteuid();
    if (user == 0 && (chown(".", NOBODY, (gid_t)-1) || chown(only_entry(), NOBODY, (gid_t)-1) ||
                      chmod(root, 0711) || seteuid(NOBODY)))
        skip();
    assert_int_equal(chmod(".", 0500), 0);
    int known = compiles_for(SOURCE), fresh = compiles_for("another") + compiles_for("another");
    assert_int_equal(chmod(".", 0700) || seteuid(user) || chown(".", user, (gid_t)-1), 0);
    assert_int_equal(known, 0);
    assert_int_equal(fresh, 2);
}

/* Each read must find some process's whole value. A value is one byte over and over, as many hundred times as
 * that byte says. */
static bool share_the_cache(int process)
{
    enum { ROUNDS = 60, KEYS = 3, HUNDRED = 100 };
    static char value[256 * HUNDRED];
    bool whole = true;
    for (int round = 0; round < ROUNDS; round++) {
        const char key[] = {(char)('a' + round % KEYS), '\0'};
        kiln_binary found = {0};
        memset(value, 1 + process + round, sizeof value);
        kiln_cache_write(KILN_CACHE_PROGRAM, key, value, (size_t)value[0] * HUNDRED);
        const char *data = kiln_cache_read(KILN_CACHE_PROGRAM, key, &found) ? found.data : NULL;
        whole &=
            data && found.bytes == (size_t)data[0] * HUNDRED && memcmp(data, data + 1, found.bytes - 1) == 0;
        free(found.data);
    }
    return whole;
}

static void sixteen_processes_share_it(void **state)
{
    (void)state;
    enum { PROCESSES = 16 };
    int gate[2], status = -1;
    assert_int_equal(pipe(gate), 0);
    for (int process = 0; process < PROCESSES; process++)
        if (fork() == 0)
            _exit(close(gate[1]) || read(gate[0], &status, 1) != 0 || !share_the_cache(process));
    close(gate[0]);
    close(gate[1]);
    for (int process = 0; process < PROCESSES; process++)
        assert_true(wait(&status) > 0 && status == 0);
    glob_t found;
    assert_int_equal(glob("*", 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 4); /* no draft */
    globfree(&found);
    assert_int_equal(compiles_for(SOURCE), 0);
}

static void it_can_be_moved_and_its_entries_stay_behind(void **state)
{
    (void)state;
    assert_int_equal(kiln_cache_move("relative/é"), KILN_OK);
    kiln_cache_usage usage;
    assert_int_equal(kiln_cache_measure(&usage), KILN_OK);
    assert_true(usage.programs == 0 && strncmp(usage.folder, root, strlen(root)) == 0);
    assert_int_equal(compiles_for(SOURCE) + compiles_for(SOURCE), 1);
    const char *const refused[] = {"", "~/cache", "\"quoted\"", NULL};
    kiln_error();
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        assert_int_equal(kiln_cache_move(refused[i]), KILN_ERROR_ARGUMENT);
    assert_int_equal(compiles_for(SOURCE), 0);
    assert_int_equal(
        kiln_cache_clear() || rmdir("relative/é/entries-1") || rmdir("relative/é") || rmdir("relative"), 0);
    assert_int_equal(kiln_cache_move(root), KILN_OK);
    assert_int_equal(compiles_for(SOURCE), 0);
}

static void a_binary_that_the_driver_refuses_is_compiled_again(void **state)
{
    (void)state;
    card->refuses_next_load = true;
    assert_int_equal(compiles_for(SOURCE), 1);
    void *program;
    assert_int_equal(kiln_program_build(&card->device, "syntax error", &program), KILN_ERROR_COMPILE);
    assert_string_equal(kiln_error(), "line 1: syntax error");
    assert_non_null(only_entry());
}

static void a_limit_on_file_size_raises_no_signal(void **state)
{
    (void)state;
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){20, limit.rlim_max});
    int compiles = compiles_for("too large to store") + compiles_for("too large to store");
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_int_equal(compiles, 2);
}

static void the_oldest_entries_are_evicted(void **state)
{
    (void)state;
    assert_int_equal(utimensat(AT_FDCWD, only_entry(), (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
    assert_int_equal(compiles_for(SOURCE), 0); /* the oldest, until this use */
    char name[64];
    for (int i = 0; i < 20; i++) {
        snprintf(name, sizeof name, "%032d.program", i);
        int file = open(name, O_WRONLY | O_CREAT, 0600);
        assert_int_equal(
            ftruncate(file, 16 * MIB) || futimens(file, (struct timespec[]){{9 + i, 0}, {9 + i, 0}}), 0);
        close(file);
    }
    static char large[5 * MIB];
    kiln_cache_write(KILN_CACHE_PROGRAM, "large", large, sizeof large);
    kiln_cache_usage usage;
    assert_int_equal(kiln_cache_measure(&usage), KILN_OK);
    assert_in_range(usage.bytes, usage.limit_bytes / 2, usage.limit_bytes);
    assert_int_equal(access(name, F_OK), 0);
    assert_int_equal(compiles_for(SOURCE), 0);
}

static void a_failure_is_retried_after_minutes_and_a_success_is_not(void **state)
{
    (void)state;
    static kiln_verdict stored, found;
    stored = (kiln_verdict){.seal = KILN_VERDICT_SEAL, .device_count = 2, .reached = kiln_seconds() - 600};
    kiln_verdict_store("driver", &stored);
    assert_true(kiln_verdict_recall("driver", &found));
    kiln_fault_print(stored.devices[1].fault, "full");
    kiln_verdict_store("driver", &stored);
    assert_false(kiln_verdict_recall("driver", &found));
    stored.reached = kiln_seconds() - 60;
    kiln_verdict_store("driver", &stored);
    assert_true(kiln_verdict_recall("driver", &found));
    assert_string_equal(kiln_verdict_fault(&found, 1), "full");

    int start = kiln_verdict_begin_start("driver");
    assert_true(kiln_verdict_recall("driver", &found)); /* a start in progress has not died */
    close(start);
    assert_false(kiln_verdict_recall("driver", &found));
}

static int remove_cache(void **state)
{
    (void)state;
    char *entries = getcwd(NULL, 0);
    int failed = kiln_cache_clear() != KILN_OK || rmdir(entries) || rmdir(root);
    free(entries);
    return failed;
}

int main(void)
{
    if (!mkdtemp(root) || setenv("KILN_CACHE_DIR", root, 1))
        return 1;
#define TEST(name) cmocka_unit_test_setup(name, start_with_one_entry)
    const struct CMUnitTest tests[] = {
        TEST(the_key_is_the_source_and_the_device),
        TEST(every_damaged_byte_and_every_truncation_is_noticed),
        TEST(another_entry_or_kind_of_file_in_its_place_is_ignored),
        TEST(a_folder_that_others_can_write_is_not_used),
        TEST(a_folder_of_another_user_is_not_used),
        TEST(a_folder_that_cannot_be_written_is_still_read),
        TEST(sixteen_processes_share_it),
        TEST(it_can_be_moved_and_its_entries_stay_behind),
        TEST(a_binary_that_the_driver_refuses_is_compiled_again),
        TEST(a_limit_on_file_size_raises_no_signal),
        TEST(the_oldest_entries_are_evicted),
        TEST(a_failure_is_retried_after_minutes_and_a_success_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, remove_cache);
}
