/* Threads that share lazy arrays. `make check-threads` runs this under ThreadSanitizer. */
#include "../harness/harness.h"
#include "child.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

/* The arrays are large enough for their buffers to be reused in place. */
enum { THREADS = 8, LENGTH = 8192, LINKS = 6 };
#define TOTAL ((int64_t)LENGTH * (LENGTH - 1) / 2)

static pthread_barrier_t turn;

static void (*perform)(int thread);
static int rounds, current;
static kiln_array *handed[THREADS][LINKS]; /* each thread releases its own */

static void *take_part(void *number)
{
    for (int round = 0; round < rounds; round++) {
        pthread_barrier_wait(&turn);
        kiln_scope *scope = kiln_scope_open();
        perform((int)(intptr_t)number);
        kiln_scope_close(scope);
        pthread_barrier_wait(&turn);
    }
    return NULL;
}

/* In each round this thread prepares, and then the others all perform at once. No buffer may be left. */
static void race(void (*prepare)(void), void (*second)(int thread))
{
    uint64_t used = kiln_device_memory(kiln_get_device()).used_buffers;
    pthread_t threads[THREADS];
    perform = second;
    rounds = harness_full() ? 2000 : harness_slow_device() ? 6 : 60;
    pthread_barrier_init(&turn, NULL, THREADS + 1);
    for (intptr_t t = 0; t < THREADS; t++)
        assert_int_equal(pthread_create(&threads[t], NULL, take_part, (void *)t),
                         0); /* NOLINT(*-int-to-ptr) */
    for (current = 0; current < rounds; current++) {
        kiln_scope *scope = kiln_scope_open();
        prepare();
        kiln_scope_close(scope);
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
    }
    for (int t = 0; t < THREADS; t++)
        pthread_join(threads[t], NULL);
    pthread_barrier_destroy(&turn);
    assert_int_equal(kiln_device_memory(kiln_get_device()).used_buffers, used);
}

static kiln_array *stored_ramp(void)
{
    kiln_array *x = kiln_iota(KILN_I64, KILN_SHAPE(LENGTH));
    ENSURE(kiln_eval(x) == KILN_OK);
    return x;
}

/* Reads the array as it is, so that every thread needs the same few kernels. */
static int64_t total_of(const kiln_array *array)
{
    int64_t values[LENGTH], total = 0;
    ENSURE(kiln_to_host(array, values, sizeof values) == KILN_OK);
    for (int i = 0; i < LENGTH; i++)
        total += values[i];
    return total;
}

/* Link k is x + k + 1, and nothing but the first link holds x. Some rounds hand out only the last. */
static void hand_out_chain(void)
{
    kiln_array *link = stored_ramp();
    for (int k = 0; k < LINKS; k++) {
        link = kiln_add(link, 1);
        for (int t = 0; t < THREADS; t++)
            handed[t][k] = k == LINKS - 1 || (current % 3 && k % 2) ? kiln_retain(link) : NULL;
    }
}

static void read_and_release_links(int thread)
{
    for (int i = 0; i < LINKS; i++) {
        int k = (i + thread + current) % LINKS;
        if (handed[thread][k] && (thread + i) % 3)
            ENSURE(total_of(handed[thread][k]) == TOTAL + (k + 1L) * LENGTH);
        else if (handed[thread][k] && thread % 2)
            ENSURE(integer_in(kiln_sum(handed[thread][k], KILN_ALL)) == TOTAL + (k + 1L) * LENGTH);
        kiln_release(handed[thread][k]);
    }
}

static void threads_evaluate_one_chain(void)
{
    race(hand_out_chain, read_and_release_links);
}

/* Each thread builds on the shared value and lets go of it, so the last one may overwrite it. */
static void overwrite_if_last(int thread)
{
    kiln_array *own = kiln_add(handed[thread][LINKS - 1], thread);
    for (int k = 0; k < LINKS; k++)
        kiln_release(handed[thread][k]);
    ENSURE(total_of(own) == TOTAL + (int64_t)(LINKS + thread) * LENGTH);
}

static void only_the_last_thread_reuses_a_buffer(void)
{
    race(hand_out_chain, overwrite_if_last);
}

static void hand_out_waiting_write(void)
{
    kiln_array *x = stored_ramp();
    kiln_update(&x, KILN_INDEX(KILN_UNTIL(100)), kiln_add(kiln_slice(x, KILN_INDEX(KILN_UNTIL(100))), 1));
    for (int t = 0; t < THREADS; t++)
        handed[t][0] = kiln_retain(x);
}

static void write_again(int thread)
{
    kiln_array **own = &handed[thread][0];
    if (thread % 2)
        ENSURE(total_of(*own) == TOTAL + 100);
    kiln_update(own, KILN_INDEX(KILN_FROM(-2)), thread);
    ENSURE(total_of(*own) == TOTAL + 100 - (2 * LENGTH - 3) + 2L * thread);
    kiln_release(*own);
}

static void a_shared_write_is_made_once_and_seen_by_no_other(void)
{
    race(hand_out_waiting_write, write_again);
}

static void loop_on_shared_value(int thread)
{
    kiln_array **own = &handed[thread][LINKS - 1], *step = kiln_share(*own);
    for (int i = 0; i < 60; i++) {
        kiln_scope *scope = kiln_scope_open();
        kiln_assign(own, kiln_add(*own, step));
        kiln_scope_close(scope);
    }
    ENSURE(total_of(*own) == 61 * (TOTAL + (int64_t)LINKS * LENGTH));
    for (int k = 0; k < LINKS; k++)
        kiln_release(handed[thread][k]);
}

static void loops_cut_a_graph_that_they_share(void)
{
    race(hand_out_chain, loop_on_shared_value);
}

/* As a binding's collector does: this thread frees what the next one has listed, while that one's loop is
 * cut. */
static kiln_array *_Atomic litter[THREADS];

static void loop_for_a_collector(int thread)
{
    kiln_array *value = kiln_claim(stored_ramp());
    for (int i = 0; i < 300; i++) {
        kiln_array *next = kiln_claim(kiln_add(value, 1));
        kiln_release(atomic_exchange(&litter[thread], value));
        kiln_release(atomic_exchange(&litter[(thread + 1) % THREADS], NULL));
        value = next;
    }
    kiln_release(atomic_exchange(&litter[thread], NULL));
    ENSURE(total_of(value) == TOTAL + 300L * LENGTH);
    kiln_release(value);
}

static void nothing(void)
{
}

static void other_threads_release_a_loop_s_values(void)
{
    race(nothing, loop_for_a_collector);
}

/* Releases the lazy value of a thread that has ended, while it lists its own where that one did. */
static void *carry_on(void *inherited)
{
    kiln_array *value = inherited;
    for (int i = 0; i < 30; i++) {
        kiln_array *next = kiln_add(value, 1);
        kiln_release(value);
        value = next;
    }
    return value;
}

static void lazy_values_outlive_their_threads(void)
{
    enum { GENERATIONS = 8 };
    uint64_t used = kiln_device_memory(kiln_get_device()).used_buffers;
    void *values[THREADS];
    pthread_t threads[THREADS];
    for (int t = 0; t < THREADS; t++)
        values[t] = kiln_claim(stored_ramp());
    for (int generation = 0; generation < GENERATIONS; generation++) {
        for (int t = 0; t < THREADS; t++)
            assert_int_equal(pthread_create(&threads[t], NULL, carry_on, values[t]), 0);
        for (int t = 0; t < THREADS; t++)
            pthread_join(threads[t], &values[(t + 1) % THREADS]);
    }
    for (int t = 0; t < THREADS; t++) {
        assert_int_equal(total_of(values[t]), TOTAL + 30L * GENERATIONS * LENGTH);
        kiln_release(values[t]);
    }
    assert_int_equal(kiln_device_memory(kiln_get_device()).used_buffers, used);
}

static void fail_in_own_way(int thread)
{
    char words[32];
    (void)snprintf(words, sizeof words, "axis %d", thread + 1);
    ENSURE(!kiln_sum(kiln_ones(KILN_F32, KILN_SHAPE(2)), KILN_AXIS(thread + 1)));
    sched_yield();
    ENSURE(strstr(kiln_error(), words));
}

static void each_thread_has_its_own_error(void)
{
    race(nothing, fail_in_own_way);
}

/* It leaves a scope open, an error set, and a plan and a buffer in its caches. */
static void *live_briefly(void *unused)
{
    kiln_scope_open();
    ENSURE(integer_in(kiln_sum(kiln_iota(KILN_I64, KILN_SHAPE(100)), KILN_ALL)) == 4950);
    ENSURE(!kiln_zeros(KILN_F32, KILN_SHAPE(-1)));
    return unused;
}

static size_t heap_after_threads(int count)
{
    for (int i = 0; i < count; i++) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, live_briefly, NULL), 0);
        pthread_join(thread, NULL);
    }
    return mallinfo2().uordblks;
}

static void r13_short_lived_threads_leave_nothing(void)
{
    enum { MANY = 2000, BYTES_EACH = 16 }; /* less than the smallest allocation */
    uint64_t used = kiln_device_memory(kiln_get_device()).used_buffers;
    size_t level = heap_after_threads(200);
    assert_in_range(heap_after_threads(MANY), 0, level + (size_t)MANY * BYTES_EACH);
    assert_int_equal(kiln_device_memory(kiln_get_device()).used_buffers, used);
}

enum { COUNTS = 100000 };
static uint64_t counted;

static void *count_up_and_down(void *array)
{
    for (int i = 0; i < COUNTS; i++) {
        kiln_release(kiln_retain(array));
        kiln_atomic_add(&counted, 1);
    }
    return NULL;
}

/* It must come first: until now this thread has counted references without locked instructions. A lost count
 * would free the array early, or never. */
static void a_second_thread_comes_while_the_first_is_counting(void)
{
    uint64_t before = kiln_device_memory(kiln_get_device()).used_bytes;
    kiln_array *array = kiln_claim(kiln_ones(KILN_I32, KILN_SHAPE(1000)));
    assert_int_equal(kiln_eval(array), KILN_OK);
    pthread_t second;
    assert_int_equal(pthread_create(&second, NULL, count_up_and_down, array), 0);
    count_up_and_down(array);
    assert_int_equal(pthread_join(second, NULL), 0);
    assert_int_equal(kiln_atomic_add(&counted, 1), 2 * COUNTS);
    assert_true(kiln_device_memory(kiln_get_device()).used_bytes > before);
    kiln_release(array);
    assert_int_equal(kiln_device_memory(kiln_get_device()).used_bytes, before);
}

TEST_PROGRAM(TEST(a_second_thread_comes_while_the_first_is_counting), TEST(threads_evaluate_one_chain),
             TEST(only_the_last_thread_reuses_a_buffer),
             TEST(a_shared_write_is_made_once_and_seen_by_no_other), TEST(loops_cut_a_graph_that_they_share),
             TEST(other_threads_release_a_loop_s_values), TEST(lazy_values_outlive_their_threads),
             TEST(each_thread_has_its_own_error), TEST(r13_short_lived_threads_leave_nothing))
