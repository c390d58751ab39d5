/* Forking, and exiting with work in flight. */
#include "../harness/harness.h"
#include "child.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

/* Enough work for several threads. */
enum { LENGTH = 1 << 20 };
#define TOTAL ((int64_t)LENGTH * (LENGTH - 1) / 2)

static kiln_array *inherited;
static atomic_bool stop;

static bool has_driver(void)
{
    return strcmp(kiln_device_backend(kiln_get_device()), "cpu") != 0;
}

/* A driver's threads are gone in a child, so its device is refused there, and the CPU is the way out. */
static int compute_in_child(void)
{
    int64_t total = 0;
    kiln_status status = kiln_item_i64(kiln_sum(inherited, KILN_ALL), &total);
    if (has_driver()) {
        ENSURE(status == KILN_ERROR_DEVICE && strstr(kiln_error(), "fork"));
        if (kiln_set_device(kiln_device_open("cpu")) != KILN_OK)
            return kiln_error_code() != KILN_ERROR_NO_BACKEND; /* it was not built */
    } else {
        ENSURE(status == KILN_OK && total == TOTAL);
    }
    ENSURE(integer_in(kiln_sum(kiln_iota(KILN_I64, KILN_SHAPE(LENGTH)), KILN_ALL)) == TOTAL);
    _exit(EXIT_SUCCESS); /* a leak checker would blame it for the memory of the threads that are gone */
}

static void r6_a_child_computes_or_says_why_not(void)
{
    inherited = kiln_iota(KILN_I64, KILN_SHAPE(LENGTH));
    assert_int_equal(kiln_eval(inherited), KILN_OK);
    assert_int_equal(integer_in(kiln_sum(inherited, KILN_ALL)), TOTAL);
    assert_int_equal(status_of_child(compute_in_child), EXIT_SUCCESS);
    assert_int_equal(integer_in(kiln_sum(inherited, KILN_ALL)), TOTAL);
}

/* AddressSanitizer's own malloc, in GCC 12, stays locked in the child of a program whose other threads
 * allocate. */
static void need_a_malloc_that_survives_forks(void)
{
#ifdef __SANITIZE_ADDRESS__
    skip();
#endif
}

/* Changing lengths keep it in the planner, the table of kernels and the pool, each of which has a lock. */
static void *keep_busy(void *unused)
{
    for (int64_t i = 0; !stop; i++) {
        kiln_scope *scope = kiln_scope_open();
        kiln_eval(kiln_add(kiln_iota(KILN_I64, KILN_SHAPE(9000 + i % 1000)), 1));
        kiln_sync();
        kiln_scope_close(scope);
    }
    return unused;
}

static void a_fork_may_come_while_other_threads_work(void)
{
    need_a_malloc_that_survives_forks();
    pthread_t threads[2];
    inherited = kiln_iota(KILN_I64, KILN_SHAPE(LENGTH));
    stop = false;
    for (size_t t = 0; t < COUNT_OF(threads); t++)
        assert_int_equal(pthread_create(&threads[t], NULL, keep_busy, NULL), 0);
    int failures = 0;
    for (int i = 0; i < (harness_full() ? 1000 : 30) && !failures; i++)
        failures += status_of_child(compute_in_child) != EXIT_SUCCESS;
    stop = true;
    for (size_t t = 0; t < COUNT_OF(threads); t++)
        pthread_join(threads[t], NULL);
    assert_int_equal(failures, 0);
}

static void *evaluate_inherited(void *unused)
{
    ENSURE(kiln_eval(inherited) == KILN_OK);
    stop = true;
    return unused;
}

static int read_inherited(void)
{
    int64_t total = 0;
    alarm(20);
    if (kiln_item_i64(kiln_sum(inherited, KILN_ALL), &total) == KILN_OK)
        ENSURE(total == TOTAL + LENGTH);
    else
        ENSURE(strstr(kiln_error(), "fork"));
    _exit(EXIT_SUCCESS);
}

/* The thread that was computing the array over its input's memory does not exist in the child. */
static void a_fork_may_come_while_an_array_is_half_written(void)
{
    need_a_malloc_that_survives_forks();
    for (int round = 0; round < (harness_full() ? 200 : 10); round++) {
        kiln_array *x = kiln_iota(KILN_I64, KILN_SHAPE(LENGTH));
        assert_int_equal(kiln_eval(x), KILN_OK);
        inherited = round % 2 ? kiln_add(x, 1) : kiln_set(x, KILN_INDEX(KILN_WHOLE), kiln_add(x, 1));
        kiln_release(x);
        pthread_t thread;
        stop = false;
        assert_int_equal(pthread_create(&thread, NULL, evaluate_inherited, NULL), 0);
        int status = EXIT_SUCCESS;
        nanosleep(&(struct timespec){.tv_nsec = 50000L * (round % 10)}, NULL);
        for (int forks = 0; forks < 3 && !stop && status == EXIT_SUCCESS; forks++)
            status = status_of_child(read_inherited);
        pthread_join(thread, NULL);
        kiln_release(inherited);
        assert_int_equal(status, EXIT_SUCCESS);
    }
}

static void release_at_exit(void)
{
    double value;
    kiln_item(kiln_sum(inherited, KILN_ALL), &value); /* works, or is refused */
    kiln_release(inherited);
}

static int leave_work_behind(void)
{
    alarm(CHILD_SECONDS);
    ENSURE(atexit(release_at_exit) == 0);
    kiln_scope_open();
    inherited = kiln_iota(KILN_F32, KILN_SHAPE(LENGTH));
    for (int i = 0; i < 20; i++)
        ENSURE(kiln_assign(&inherited, kiln_sin(inherited)) == KILN_OK && kiln_eval(inherited) == KILN_OK);
    return EXIT_SUCCESS;
}

static int start_afresh(void)
{
    return execl("/proc/self/exe", "processes", "--leave-work-behind", NULL);
}

static void exit_does_not_mind_work_in_flight(void)
{
    for (int i = 0; i < (harness_full() ? 30 : 3); i++)
        assert_int_equal(status_of_child(start_afresh), EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
    static const test_case cases[] = {
        TEST(r6_a_child_computes_or_says_why_not), TEST(a_fork_may_come_while_other_threads_work),
        TEST(a_fork_may_come_while_an_array_is_half_written), TEST(exit_does_not_mind_work_in_flight)};
    if (argc == 2 && strcmp(argv[1], "--leave-work-behind") == 0)
        return leave_work_behind();
    return harness_main(argc, argv, cases, COUNT_OF(cases));
}
