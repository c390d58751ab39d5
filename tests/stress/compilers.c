/* A hot kernel gives the right value at every launch, whatever the C compiler does. Each case is a new
 * process, since settings are read once. */
#include "child.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

#include <cmocka.h>

enum { LENGTH = 1 << 18 };

static char folder[] = "/tmp/kiln-compilers-XXXXXX";
static const char *script; /* the body of a shell script that plays the compiler; NULL for a missing one */

/* Returns whether compiled code ran. */
static bool launch(void)
{
    kiln_scope *scope = kiln_scope_open();
    uint64_t interpreted = kiln_get_counters().interpreted;
    kiln_array *tripled = kiln_mul(kiln_iota(KILN_I64, KILN_SHAPE(LENGTH)), 3);
    ENSURE(integer_in(kiln_slice(kiln_eval(tripled) ? NULL : tripled, KILN_INDEX(-1))) == 3L * (LENGTH - 1));
    kiln_scope_close(scope);
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return kiln_get_counters().interpreted == interpreted;
}

static void use_folder(const char *tier)
{
    ENSURE(chdir(folder) == 0);
    setenv("KILN_BACKENDS", "cpu", 1);
    setenv("KILN_CPU_TIER", tier, 1);
    setenv("KILN_CACHE_DIR", "/dev/null/no-cache", 1);
    setenv("OMP_NUM_THREADS", "1", 1);
    setenv("TMPDIR", folder, 1);
}

static void install_script(void)
{
    unlink("started");
    unlink("compiler");
    FILE *file = script ? fopen("compiler", "w") : NULL;
    ENSURE(!script || (file && fprintf(file, "#!/bin/sh\n: > %s/started\n%s\n", folder, script) > 0 &&
                       fclose(file) == 0 && chmod("compiler", S_IRWXU) == 0));
    setenv("KILN_CC", "./compiler", 1);
}

static int stay_interpreted(void)
{
    use_folder("auto");
    install_script();
    while (script && access("started", F_OK) != 0)
        ENSURE(!launch());
    for (int i = 0; i < 200; i++)
        ENSURE(!launch());
    ENSURE(!*kiln_error());
    return EXIT_SUCCESS;
}

static void a_bad_compiler_costs_only_speed(void **state)
{
    (void)state;
    static const char *const scripts[] = {
        NULL,
        "exit 0",
        "echo no >&2; exit 1",
        "kill -KILL $$",
        "exec sleep 5",
        "head -c 1000000 /dev/zero >&2",
        "while [ \"$1\" != -o ]; do shift; done; echo rubbish > \"$2\"",
        "while [ \"$1\" != -o ]; do shift; done; cc -shared -x c /dev/null -o \"$2\"",
    };
    for (size_t i = 0; i < sizeof scripts / sizeof *scripts; i++) {
        script = scripts[i];
        if (status_of_child(stay_interpreted) != EXIT_SUCCESS)
            fail_msg("with the compiler `%s`", script ? script : "missing");
    }
}

static int become_compiled(void)
{
    use_folder("auto");
    ENSURE(!launch());
    while (!launch())
        continue;
    return EXIT_SUCCESS;
}

static void a_good_compiler_takes_over_with_no_cache(void **state)
{
    (void)state;
    assert_int_equal(status_of_child(become_compiled), EXIT_SUCCESS);
}

static int stay_under_a_limit_on_file_size(void)
{
    use_folder("auto");
    struct rlimit usual;
    ENSURE(getrlimit(RLIMIT_FSIZE, &usual) == 0 &&
           setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, usual.rlim_max}) == 0);
    for (int i = 0; i < 200; i++)
        ENSURE(!launch());
    return setrlimit(RLIMIT_FSIZE, &usual);
}

static void a_limit_on_file_size_costs_only_speed(void **state)
{
    (void)state;
    assert_int_equal(status_of_child(stay_under_a_limit_on_file_size), EXIT_SUCCESS);
}

static const char *vector_bytes;

/* Returns how many programs the shared cache then holds. */
static int compile_as_another_processor(void)
{
    use_folder("compile");
    setenv("KILN_CACHE_DIR", "shared", 1);
    setenv("KILN_CPU_VECTOR_BYTES", vector_bytes, 1);
    kiln_cache_usage usage;
    ENSURE(launch() && kiln_cache_measure(&usage) == KILN_OK);
    return (int)usage.programs;
}

static int remove_shared_cache(void)
{
    use_folder("compile");
    setenv("KILN_CACHE_DIR", "shared", 1);
    return kiln_cache_clear() != KILN_OK || rmdir("shared/entries-1") || rmdir("shared");
}

static void processors_that_share_a_cache_keep_their_own_code(void **state)
{
    (void)state;
    bool wider = false;
#ifdef __x86_64__
    wider = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#endif
    vector_bytes = "32";
    int each = status_of_child(compile_as_another_processor);
    assert_in_range(each, 1, 8);
    vector_bytes = "16";
    for (int again = 0; again < 2; again++)
        assert_int_equal(status_of_child(compile_as_another_processor), wider ? 2 * each : each);
    assert_int_equal(status_of_child(remove_shared_cache), EXIT_SUCCESS);
}

static int fail_and_then_compile(void)
{
    use_folder("compile");
    script = "[ -e mended ] || { echo the disk is full >&2; exit 1; }; exec cc \"$@\"";
    install_script();
    kiln_scope_open();
    kiln_array *two = kiln_add(kiln_ones(KILN_I64, KILN_SHAPE(1)), 1);
    ENSURE(kiln_eval(two) == KILN_ERROR_COMPILE && strstr(kiln_error(), "the disk is full"));
    ENSURE(mkdir("mended", S_IRWXU) == 0 && integer_in(two) == 2);
    return rmdir("mended");
}

static void r12_a_failed_compile_can_be_tried_again(void **state)
{
    (void)state;
    assert_int_equal(status_of_child(fail_and_then_compile), EXIT_SUCCESS);
}

static int remove_scripts(void)
{
    ENSURE(chdir(folder) == 0);
    script = NULL;
    install_script();
    return rmdir(folder);
}

static void no_temporary_file_is_left(void **state)
{
    (void)state;
    assert_int_equal(status_of_child(remove_scripts), EXIT_SUCCESS);
}

int main(void)
{
    ENSURE(mkdtemp(folder));
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_bad_compiler_costs_only_speed),
                                       cmocka_unit_test(a_good_compiler_takes_over_with_no_cache),
                                       cmocka_unit_test(a_limit_on_file_size_costs_only_speed),
                                       cmocka_unit_test(processors_that_share_a_cache_keep_their_own_code),
                                       cmocka_unit_test(r12_a_failed_compile_can_be_tried_again),
                                       cmocka_unit_test(no_temporary_file_is_left)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
