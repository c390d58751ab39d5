/* How the CPU plugin shares work among OpenMP's threads, and leaves the cores to a library's. */
#include "../../plugins/cpu/threads.c" /* NOLINT(bugprone-suspicious-include): to set its rest */

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>

enum { THREADS = 3, MOST_GROUPS = 9 };

kiln_cpu_state kiln_cpu = {.threads = THREADS};

typedef struct tally {
    atomic_int runs[MOST_GROUPS], in_team;
    useconds_t pause;
} tally;

static void count_run(const void *context, int64_t group, int worker)
{
    (void)worker;
    tally *t = (tally *)context;
    t->runs[group]++;
    t->in_team += omp_in_parallel();
    usleep(t->pause);
}

/* In a program that uses OpenMP, as this does, OpenBLAS prints a warning for every call from a team. */
static void a_library_is_called_from_outside_the_team(void **state)
{
    (void)state;
    tally before = {0}, library = {0};
    kiln_cpu_run_groups(THREADS, count_run, &before);
    kiln_cpu_run_with_team_asleep(count_run, &library);
    assert_int_equal(before.in_team, THREADS);
    assert_int_equal(library.runs[0], 1);
    assert_int_equal(library.in_team, 0);
}

static void each_group_runs_once_though_a_rest_ends_among_them(void **state)
{
    (void)state;
    for (int groups = 1; groups <= MOST_GROUPS; groups++) {
        tally t = {.pause = 2000};
        stalls.rest_until = omp_get_wtime() + 0.003;
        kiln_cpu_run_groups(groups, count_run, &t);
        for (int group = 0; group < MOST_GROUPS; group++)
            assert_int_equal(t.runs[group], group < groups);
        assert_true(groups < 4 || t.in_team >= groups - 2);
    }
}

static void two_stalls_running_keep_work_on_one_thread_for_a_while(void **state)
{
    (void)state;
    kiln_stalls record = {0};
    static const double isolated[] = {0.004, -0.001, 0.004, 0.0005, 0.004};
    for (size_t i = 0; i < sizeof isolated / sizeof *isolated; i++) {
        kiln_stalls_note(&record, isolated[i], 10);
        assert_false(kiln_stalls_forbid_team(&record, 10));
    }
    kiln_stalls_note(&record, 0.004, 20);
    assert_true(kiln_stalls_forbid_team(&record, 20.063));
    assert_false(kiln_stalls_forbid_team(&record, 20.065));

    /* The first launch after a rest decides alone, and no rest is long. */
    kiln_stalls_note(&record, 60, 100);
    assert_true(kiln_stalls_forbid_team(&record, 100.4));
    assert_false(kiln_stalls_forbid_team(&record, 100.6));
    kiln_stalls_note(&record, 0, 101);
    kiln_stalls_note(&record, 60, 102);
    assert_false(kiln_stalls_forbid_team(&record, 102));

    /* A calm machine is only sampled, and one stall ends that. */
    for (int i = 0; i < 1000; i++) {
        assert_true(kiln_stalls_need_watching(&record, 1));
        kiln_stalls_note(&record, 0, 103);
    }
    assert_false(kiln_stalls_need_watching(&record, 1));
    assert_true(kiln_stalls_need_watching(&record, 16));
    kiln_stalls_note(&record, 0.004, 104);
    assert_true(kiln_stalls_need_watching(&record, 1));
}

static void time_on_the_threads_of_a_library_is_no_rest(void **state)
{
    (void)state;
    kiln_stalls record = {0};
    kiln_stalls_leave_out(&record, 1, 2);
    assert_false(kiln_stalls_forbid_team(&record, 2));
    kiln_stalls_note(&record, 0.004, 10);
    kiln_stalls_note(&record, 0.004, 10);
    kiln_stalls_leave_out(&record, 10.004, 20);
    assert_true(kiln_stalls_forbid_team(&record, 20.059));
    assert_false(kiln_stalls_forbid_team(&record, 20.061));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_library_is_called_from_outside_the_team),
        cmocka_unit_test(each_group_runs_once_though_a_rest_ends_among_them),
        cmocka_unit_test(two_stalls_running_keep_work_on_one_thread_for_a_while),
        cmocka_unit_test(time_on_the_threads_of_a_library_is_no_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
