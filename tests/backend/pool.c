/* The buffer pool: waste, reuse, bounds, threads and forks. */
#include "mock_device.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static void cycle(mock *card, size_t bytes)
{
    kiln_buffer *buffer = kiln_buffer_new(&card->device, bytes);
    assert_non_null(buffer);
    assert_true(buffer->bytes >= bytes);
    kiln_buffer_release(buffer);
}

static void classes_are_consecutive_and_tight(void **state)
{
    (void)state;
    int index = 0;
    for (size_t first = 0; first <= (size_t)1 << KILN_LARGEST_BITS; index++) {
        kiln_size_class size = kiln_size_class_of(first), last = kiln_size_class_of(size.bytes);
        assert_int_equal(size.index, index);
        assert_int_equal(last.index, index);
        assert_int_equal(last.bytes, size.bytes);
        assert_true(size.bytes >= first && size.bytes % 64 == 0);
        assert_true(size.bytes - first <= (first > MIB / 4 ? first / 32 : first > 256 ? first / 4 : 64));
        first = size.bytes + 1;
    }
    assert_int_equal(index, KILN_CLASSES);
}

static void a_warm_loop_never_reaches_the_driver(void **state)
{
    (void)state;
    mock *card = mock_new(KILN_DEVICE_CPU, 4096 * MIB);
    const size_t sizes[] = {0, 100, 4000, 100000, 3 * MIB, 400 * MIB};
    for (int step = 0; step < 100; step++)
        for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
            cycle(card, sizes[i]);
    assert_int_equal(card->allocations, 6);
    assert_int_equal(card->releases, 0);
}

static void changing_shapes_keep_memory_flat(void **state)
{
    (void)state;
    mock *card = mock_new(KILN_DEVICE_CPU, 65536 * MIB);
    for (size_t bytes = 1; bytes <= 1000 * MIB; bytes += bytes / 50 + 1) {
        cycle(card, bytes);
        assert_true(card->held <= bytes + bytes / 10 + 33 * MIB);
    }
}

static void free_memory_is_bounded_in_bytes_and_in_number(void **state)
{
    (void)state;
    enum { COUNT = 40000 };
    static kiln_buffer *buffers[COUNT];
    for (size_t bytes = 64; bytes <= 65536; bytes *= 1024) {
        mock *card = mock_new(KILN_DEVICE_GPU, COUNT * (size_t)65536 / (bytes == 64 ? 1 : 4));
        size_t count = bytes == 64 ? COUNT : COUNT / 4;
        for (size_t i = 0; i < count; i++)
            assert_non_null(buffers[i] = kiln_buffer_new(&card->device, bytes));
        for (size_t i = 0; i < count; i++)
            kiln_buffer_release(buffers[i]);
        assert_true(card->held <= card->capacity / 4);
        assert_true(card->allocations - card->releases <= 8192 + 4096);
    }
}

static void a_full_device_empties_the_pool_and_recovers(void **state)
{
    (void)state;
    mock *card = mock_new(KILN_DEVICE_GPU, 1024 * MIB);
    kiln_buffer *kept = kiln_buffer_new(&card->device, 512 * MIB);
    cycle(card, 64 * MIB);
    kiln_fail(KILN_ERROR_SHAPE, "the user's error");
    cycle(card, 512 * MIB);
    assert_string_equal(kiln_error(), "the user's error");

    const size_t impossible[] = {513 * MIB, 1025 * MIB, SIZE_MAX / 2, SIZE_MAX};
    for (size_t i = 0; i < sizeof impossible / sizeof *impossible; i++) {
        assert_null(kiln_buffer_new(&card->device, impossible[i]));
        assert_int_equal(kiln_error_code(), KILN_ERROR_MEMORY);
    }
    cycle(card, 512 * MIB);
    kiln_buffer_release(kept);
}

static void a_large_buffer_is_rounded_only_once_its_size_varies(void **state)
{
    (void)state;
    mock *card = mock_new(KILN_DEVICE_CPU, 65536 * MIB);
    cycle(card, 64000000);
    cycle(card, 63990000);
    assert_int_equal(card->held, 64000000);
    for (size_t bytes = 64000001; bytes <= 62 * MIB; bytes += 9999)
        cycle(card, bytes);
    assert_int_equal(card->held, 62 * MIB);
    assert_int_equal(card->allocations, 2);
}

static void rounding_never_passes_the_largest_allocation(void **state)
{
    (void)state;
    cycle(mock_new(KILN_DEVICE_GPU, 1000 * MIB + 1), 1000 * MIB + 1);
}

static void usage_follows_the_buffers(void **state)
{
    (void)state;
    mock *card = mock_new(KILN_DEVICE_GPU, 1024 * MIB);
    kiln_buffer *large = kiln_buffer_new(&card->device, MIB);
    cycle(card, 1024);
    kiln_buffer_release(kiln_buffer_retain(large));
    kiln_memory_usage usage = kiln_device_memory(&card->device), expected = {MIB, 1, 1024, 1, MIB + 1024, 2};
    assert_memory_equal(&usage, &expected, sizeof usage);
    kiln_buffer_release(large);
    cycle(card, 1024);
    kiln_device_empty_pool(&card->device);
    assert_int_equal(card->held, 0);
}

static void devices_never_swap_buffers_and_flags_are_reset(void **state)
{
    (void)state;
    mock *cards[] = {mock_new(KILN_DEVICE_GPU, MIB), mock_new(KILN_DEVICE_GPU, MIB)};
    for (int i = 0; i < 12; i++) {
        kiln_device *device = &cards[i / 2 % 2]->device;
        kiln_buffer *buffer = kiln_buffer_new(device, 100);
        assert_ptr_equal(buffer->device, device);
        assert_false(buffer->foreign);
        buffer->foreign = true;
        kiln_buffer_release(buffer);
    }
    assert_int_equal(cards[0]->allocations + cards[1]->allocations, 2);
}

static void expect_waited(void *context)
{
    mock *card = context;
    assert_int_equal(card->waits, 1);
    card->compiles++;
}

static void foreign_memory_returns_to_its_owner_after_the_queue(void **state)
{
    (void)state;
    mock *card = mock_new(KILN_DEVICE_GPU, MIB);
    card->device.info.dialect = KILN_DIALECT_CUDA;
    _Alignas(64) static char memory[128];
    kiln_buffer *buffer = kiln_buffer_over(&card->device, memory + 4, 100, expect_waited, card);
    assert_true(buffer->foreign && buffer->unaligned);
    kiln_buffer_release(kiln_buffer_retain(buffer));
    assert_int_equal(card->compiles, 0);
    kiln_buffer_release(buffer);
    assert_int_equal(card->compiles, 1);
    buffer = kiln_buffer_over(&card->device, memory, 100, NULL, NULL);
    assert_false(buffer->unaligned);
    kiln_buffer_release(buffer);
    assert_int_equal(card->releases, 0);
}

static atomic_int double_uses;

/* Each buffer's memory counts its holders. */
static void churn(mock *card, unsigned rounds)
{
    for (unsigned i = 0; i < rounds; i++) {
        kiln_buffer *pair[] = {kiln_buffer_new(&card->device, 64 + i % 7 * 5000),
                               kiln_buffer_new(&card->device, MIB)};
        for (int j = 0; j < 2; j++)
            double_uses += atomic_fetch_add((atomic_int *)pair[j]->memory, 1);
        for (int j = 0; j < 2; j++) {
            atomic_fetch_sub((atomic_int *)pair[j]->memory, 1);
            kiln_buffer_release(pair[j]);
        }
    }
}

static void *churn_once(void *card)
{
    churn(card, 1);
    return NULL;
}

static void *churn_long(void *card)
{
    churn(card, 100000);
    return NULL;
}

static void short_lived_threads_share_their_buffers(void **state)
{
    (void)state;
    mock *card = mock_new(KILN_DEVICE_CPU, 1024 * MIB);
    for (int i = 0; i < 500; i++) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, churn_once, card), 0);
        pthread_join(thread, NULL);
    }
    assert_int_equal(card->allocations, 2);
    assert_int_equal(kiln_device_memory(&card->device).used_bytes, 0);
}

static void threads_and_forks_find_the_pool_whole(void **state)
{
    (void)state;
    mock *card = mock_new(KILN_DEVICE_CPU, 1024 * MIB);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn_long, card), 0);
    for (int i = 0; i < 30; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(30);
            churn(card, 10);
            _exit(double_uses);
        }
        int status = -1;
        waitpid(child, &status, 0);
        assert_int_equal(status, 0);
    }
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(double_uses, 0);
    kiln_device_empty_pool(&card->device);
    assert_int_equal(card->held, 0);
}

static void a_refused_device_is_never_called(void **state)
{
    (void)state;
    mock *card = mock_new(KILN_DEVICE_GPU, 1024 * MIB);
    kiln_buffer *buffer = kiln_buffer_new(&card->device, 512 * MIB);
    void *memory = buffer->memory;
    card->device.refusal = "gone";
    assert_int_equal(kiln_buffer_read(buffer, 0, &(char){0}, 1), KILN_ERROR_DEVICE);
    assert_int_equal(kiln_buffer_write(buffer, 0, "", 1), KILN_ERROR_DEVICE);
    kiln_buffer_release(buffer);
    assert_null(kiln_buffer_new(&card->device, MIB));
    assert_int_equal(card->allocations + card->releases, 1);
    free(memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classes_are_consecutive_and_tight),
        cmocka_unit_test(a_warm_loop_never_reaches_the_driver),
        cmocka_unit_test(changing_shapes_keep_memory_flat),
        cmocka_unit_test(free_memory_is_bounded_in_bytes_and_in_number),
        cmocka_unit_test(a_full_device_empties_the_pool_and_recovers),
        cmocka_unit_test(a_large_buffer_is_rounded_only_once_its_size_varies),
        cmocka_unit_test(rounding_never_passes_the_largest_allocation),
        cmocka_unit_test(usage_follows_the_buffers),
        cmocka_unit_test(devices_never_swap_buffers_and_flags_are_reset),
        cmocka_unit_test(foreign_memory_returns_to_its_owner_after_the_queue),
        cmocka_unit_test(short_lived_threads_share_their_buffers),
        cmocka_unit_test(threads_and_forks_find_the_pool_whole),
        cmocka_unit_test(a_refused_device_is_never_called),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
