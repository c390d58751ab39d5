/* The CPU plugin's memory, compiler and launches, in a host that makes life hard for them. */
#include "plugin.h"

#include "base/process.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GROUPS = 7 };

static const char fill_source[] =
    "void fill(double *out, signed char a, float b, const long *c, long group, long n)"
    "{ out[group] = a + b + c[1] + group * n; }";

static void pause_briefly(void)
{
    usleep(2000);
}

static bool fills(kiln_binary *binary)
{
    void *program = NULL;
    void *function = NULL;
    double out[GROUPS] = {0};
    kiln_argument arguments[] = {{KILN_ARGUMENT_MEMORY, .data = out},
                                 {KILN_ARGUMENT_SCALAR, KILN_I8, 1, &(int8_t){-3}},
                                 {KILN_ARGUMENT_SCALAR, KILN_F32, 4, &(float){0.5F}},
                                 {KILN_ARGUMENT_BLOCK, .bytes = 16, .data = (int64_t[]){0, 100}}};
    if (plugin->load(device, binary, &program) || plugin->find(device, program, "fill", &function) ||
        plugin->launch(device, function, &(kiln_launch){GROUPS, 1, 4, arguments}))
        return false;
    plugin->unload(device, program);
    free(binary->data);
    for (int group = 0; group < GROUPS; group++)
        if (out[group] != 97.5 + group * GROUPS)
            return false;
    return true;
}

static bool compiles_and_fills(void)
{
    kiln_binary binary;
    return plugin->compile(device, fill_source, &binary) == KILN_OK && fills(&binary);
}

static kiln_status finish(void *job, kiln_binary *binary)
{
    for (bool done = false;; pause_briefly()) {
        kiln_status status = plugin->compile_poll(device, job, &done, binary);
        if (status || done)
            return status;
    }
}

static bool has_children(void)
{
    siginfo_t unused;
    return waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static void assert_child_succeeds(pid_t child)
{
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static int restore(void **state)
{
    (void)state;
    return unsetenv("KILN_CC") || signal(SIGCHLD, SIG_DFL) == SIG_ERR;
}

static void memory_is_aligned_and_copies_whole(void **state)
{
    (void)state;
    const size_t sizes[] = {1, 100, (2 << 20) - 1, 2 << 20, (5 << 20) + 3};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        size_t bytes = sizes[i];
        void *memory = NULL;
        uint8_t *data = malloc(2 * bytes);
        for (size_t j = 0; j < 2 * bytes; j++)
            data[j] = (uint8_t)(j % 251);
        assert_int_equal(plugin->allocate(device, bytes, &memory), KILN_OK);
        assert_int_equal((uintptr_t)memory % 64, 0);
        plugin->write(device, memory, 0, data, bytes);
        plugin->read(device, memory, 1, data + bytes, bytes - 1);
        assert_memory_equal(data + 1, data + bytes, bytes - 1);
        plugin->release(device, memory, bytes);
        free(data);
    }
    void *memory = NULL;
    assert_int_equal(plugin->allocate(device, (size_t)4e18, &memory), KILN_ERROR_MEMORY);
    assert_int_equal(plugin->allocate(device, SIZE_MAX, &memory), KILN_ERROR_MEMORY);
}

static void queued_jobs_all_finish_and_leave_no_child(void **state)
{
    (void)state;
    void *jobs[3];
    for (int i = 0; i < 3; i++)
        assert_int_equal(plugin->compile_start(device, fill_source, &jobs[i]), KILN_OK);
    for (int i = 2; i >= 0; i--) {
        kiln_binary binary;
        assert_int_equal(finish(jobs[i], &binary), KILN_OK);
        assert_true(fills(&binary));
    }
    assert_false(has_children());
}

static void programs_that_are_loaded_together_stay_apart(void **state)
{
    (void)state;
    void *programs[3];
    for (int i = 0; i < 3; i++) {
        char source[80];
        kiln_binary binary;
        void *function = NULL;
        int out = -1;
        (void)snprintf(source, sizeof source, "int rand(); void f(int *out) { *out = rand() < 0 ? -1 : %d; }",
                       i);
        assert_int_equal(plugin->compile(device, source, &binary), KILN_OK);
        assert_int_equal(plugin->load(device, &binary, &programs[i]), KILN_OK);
        assert_int_equal(plugin->find(device, programs[i], "rand", &function), KILN_ERROR_COMPILE);
        assert_int_equal(plugin->find(device, programs[i], "f", &function), KILN_OK);
        plugin->launch(device, function, &(kiln_launch){1, 1, 1, &(kiln_argument){.data = &out}});
        assert_int_equal(out, i);
        binary.bytes /= 2;
        assert_int_equal(plugin->load(device, &binary, &function), KILN_ERROR_COMPILE);
        free(binary.data);
    }
    for (int i = 0; i < 3; i++)
        plugin->unload(device, programs[i]);
}

static void assert_compile_fails(const char *source, const char *words)
{
    kiln_binary binary;
    assert_int_not_equal(plugin->compile(device, source, &binary), KILN_OK);
    assert_non_null(strstr(kiln_error(), words));
}

static void errors_carry_the_log_even_if_children_are_ignored(void **state)
{
    (void)state;
    for (int ignored = 0; ignored < 2; ignored++) {
        (void)signal(SIGCHLD, ignored ? SIG_IGN : SIG_DFL);
        assert_compile_fails("void f(void) { return undeclared_name; }", "undeclared_name");
        assert_compile_fails("void absent(void); void f(void) { absent(); }", "absent");
        assert_true(compiles_and_fills());
    }
}

static void a_missing_or_useless_compiler_is_an_error(void **state)
{
    (void)state;
    setenv("KILN_CC", "/nowhere/cc", 1);
    assert_compile_fails(fill_source, "/nowhere/cc");
    setenv("KILN_CC", "false", 1);
    assert_compile_fails(fill_source, "KILN_CC");
    setenv("KILN_CC", "true", 1);
    assert_compile_fails(fill_source, "KILN_CC");
    setenv("KILN_CC", "env  cc", 1);
    assert_true(compiles_and_fills());
    assert_false(has_children());
}

/* perl takes what follows its program as arguments. */
#define HANGING_COMPILER "perl -e $SIG{TERM}='IGNORE';sleep(100) --"

static void a_hanging_compiler_can_be_cancelled(void **state)
{
    (void)state;
    void *job = NULL;
    bool done = true;
    kiln_binary binary;
    setenv("KILN_CC", HANGING_COMPILER, 1);
    assert_int_equal(plugin->compile_start(device, fill_source, &job), KILN_OK);
    usleep(100000);
    assert_int_equal(plugin->compile_poll(device, job, &done, &binary), KILN_OK);
    assert_false(done);
    plugin->compile_cancel(device, job);
    for (double start = kiln_seconds(); has_children() && kiln_seconds() < start + 30; pause_briefly())
        plugin->wait(device);
    assert_false(has_children());
}

static void a_forked_child_forgets_jobs_and_still_computes(void **state)
{
    (void)state;
    void *job = NULL;
    kiln_binary binary;
    assert_true(compiles_and_fills());
    assert_int_equal(plugin->compile_start(device, fill_source, &job), KILN_OK);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        for (int descriptor = 0; descriptor < 3; descriptor++)
            close(descriptor);
        _exit(!(finish(job, &binary) == KILN_ERROR_COMPILE && compiles_and_fills()));
    }
    assert_child_succeeds(child);
    assert_int_equal(finish(job, &binary), KILN_OK);
    assert_true(fills(&binary));
}

static void launches_work_inside_a_parallel_region(void **state)
{
    (void)state;
    int right = 0;
#pragma omp parallel for num_threads(3) reduction(+ : right)
    for (int i = 0; i < 3; i++)
        right += compiles_and_fills();
    assert_int_equal(right, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_is_aligned_and_copies_whole),
        cmocka_unit_test(queued_jobs_all_finish_and_leave_no_child),
        cmocka_unit_test(programs_that_are_loaded_together_stay_apart),
        cmocka_unit_test_teardown(errors_carry_the_log_even_if_children_are_ignored, restore),
        cmocka_unit_test_teardown(a_missing_or_useless_compiler_is_an_error, restore),
        cmocka_unit_test_teardown(a_hanging_compiler_can_be_cancelled, restore),
        cmocka_unit_test(a_forked_child_forgets_jobs_and_still_computes),
        cmocka_unit_test(launches_work_inside_a_parallel_region),
    };
    return cmocka_run_group_tests(tests, open_plugin, NULL);
}
