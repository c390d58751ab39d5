/* ArrayFire's types, shapes, errors and mutable handles, with values worked out by hand. */
#include "check.h"

#include <kiln.h>

#include <unistd.h>

static af_array grid(void)
{
    return ARRAY(f32, DIMS(2, 3), 1, 2, 3, 4, 5, 6);
}

CASE(arithmetic)
{
    af_array out = NULL;
    WANT_COLUMN(OP(add, COLUMN(s32, -1, 2), COLUMN(u32, 2, 2)), u32, 1, 4);
    WANT_COLUMN(OP(mul, COLUMN(s64, 3), COLUMN(f16, 0.5)), f16, 1.5);
    WANT_COLUMN(AF(real, OP(add, COLUMN(c32, 1), COLUMN(f64, 2))), f64, 3);
    WANT_COLUMN(OP(div, COLUMN(s32, -7, 7), COLUMN(s32, 2)), s32, -3, 3);
    WANT_COLUMN(OP(mod, COLUMN(f32, -7, 7), COLUMN(f32, 4, 4)), f32, -3, 3);
    WANT_COLUMN(OP(rem, COLUMN(f32, 7, 6, 2, -5), COLUMN(f32, 4, 4, 4, 4)), f32, -1, -2, 2, -1);
    WANT_COLUMN(OP(root, COLUMN(s32, 3, 2), COLUMN(s32, 125, 8)), s32, 5, 2);
    WANT_COLUMN(BY(pow, COLUMN(f32, 3, -2), 2), f32, 9, 4);
    WANT_COLUMN(BY(pow, COLUMN(s32, 3, -2), 3), s32, 27, -8);
    WANT_COLUMN(AF(round, COLUMN(f32, 0.5, -2.5, 0.49999997)), f32, 1, -3, 0);
    WANT_COLUMN(AF(sign, COLUMN(s32, -4, 0, 4)), f32, 1, 0, 0);
    WANT_COLUMN(AF(abs, COLUMN(s16, -4)), f32, 4);
    WANT_COLUMN(AF(factorial, COLUMN(u8, 5)), f32, 120);
    WANT_COLUMN(OP(sub, COLUMN(b8, 1, 1), COLUMN(b8, 1, 0)), b8, 0, 1);
    WANT_COLUMN(AF(constant, -1, 1, DIMS(1), u8), u8, 255);
    WANT(AF(lt, COLUMN(f32, 1, 2), ARRAY(f32, DIMS(1, 2), 2, 3), true), b8, DIMS(2, 2), 1, 0, 1, 1);
    WANT_ERROR(af_lt(&out, COLUMN(f32, 1, 2), COLUMN(f32, 1), false), AF_ERR_SIZE,
               "af_lt: dimensions [2 1 1 1] and [1 1 1 1]");
    WANT_ERROR(af_cast(&out, COLUMN(c32, 1), f32), AF_ERR_TYPE, "af_real");
    WANT_ERROR(af_cast(&out, grid(), (af_dtype)14), AF_ERR_TYPE, "14 is not");
    WANT_ERROR(af_sin(&out, NULL), AF_ERR_ARG, "NULL");
    WANT_ERROR(af_sin(NULL, grid()), AF_ERR_ARG, "out is NULL");
    WANT_ERROR(af_randu(&out, 2, DIMS(1, 0), f32), AF_ERR_SIZE, "dimension 1 is 0");
    assert_null(out);
    af_array empty = AF(create_handle, 0, NULL, f32);
    assert_int_equal(length(OP(bitand, empty, empty), 0), 0);
}

CASE(reductions_scans_and_sorts)
{
    af_array second = NULL;
    WANT(AF(sum, grid(), 0), f32, DIMS(1, 3), 3, 7, 11);
    WANT_COLUMN(AF(sum, COLUMN(u8, 200, 200), 0), u32, 400);
    WANT_COLUMN(AF(count, COLUMN(f32, 5, 0), 1), f32, 5, 0);
    WANT_COLUMN(AF(product, COLUMN(b8, 1, 1), 0), b8, 1);
    WANT(AF(min, ARRAY(f32, DIMS(2, 2), NAN, 3, NAN, NAN), 0), f32, DIMS(1, 2), 3, INFINITY);
    WANT_COLUMN(AF(real, AF(max, COLUMN(c32, 2, -3), 0)), f32, -3);
    WANT_COLUMN(AF(imin, &second, COLUMN(s32, 1, 5, 1, 5), 0), s32, 1);
    WANT_COLUMN(finished(second), u32, 2);
    WANT(AF(max_ragged, &second, grid(), ARRAY(u32, DIMS(1, 3), 1, 2, 1), 0), f32, DIMS(1, 3), 1, 4, 5);
    WANT(finished(second), u32, DIMS(1, 3), 0, 1, 0);
    WANT_COLUMN(AF(sum_by_key, &second, COLUMN(s32, 7, 7, 2, 7), COLUMN(s16, 1, 2, 3, 4), 0), s32, 7, 2, 7);
    WANT_COLUMN(finished(second), s32, 3, 3, 4);
    AF(max_by_key, &second, COLUMN(s32, 1, 1, 1, 2), COLUMN(c32, 2, -5, 3, 1), 0);
    WANT_COLUMN(AF(real, finished(second)), f32, -5, 1);
    WANT_COLUMN(AF(scan, COLUMN(u8, 5, 3, 4), 0, AF_BINARY_MIN, false), u32, UINT32_MAX, 5, 3);
    WANT_COLUMN(AF(sort_index, &second, COLUMN(f32, 2, 9, 4), 0, false), f32, 9, 4, 2);
    WANT_COLUMN(finished(second), u32, 1, 2, 0);
    WANT_COLUMN(AF(set_unique, COLUMN(s32, 1, 1, 4), true), s32, 1, 4);
    WANT_COLUMN(AF(where, BY(gt, grid(), 4)), u32, 4, 5);
    assert_true(SCALAR(sum_nan_all, COLUMN(f32, 1, NAN), 10) == 11);
}

CASE(rearranging)
{
    WANT(AF(tile, COLUMN(s32, 1, 2), 2, 2, 1, 1), s32, DIMS(4, 2), 1, 2, 1, 2, 1, 2, 1, 2);
    WANT(AF(reorder, grid(), 2, 1, 0, 3), f32, DIMS(1, 3, 2), 1, 3, 5, 2, 4, 6);
    WANT(AF(shift, grid(), 0, 1, 0, 0), f32, DIMS(2, 3), 5, 6, 1, 2, 3, 4);
    WANT(AF(upper, grid(), true), f32, DIMS(2, 3), 1, 0, 3, 1, 5, 6);
    WANT_COLUMN(AF(diag_extract, grid(), 1), f32, 3, 6);
    WANT(AF(diag_create, COLUMN(f32, 7), 1), f32, DIMS(2, 2), 0, 0, 7, 0);
    WANT(AF(join, 1, AF(create_handle, 0, NULL, s32), COLUMN(f32, 1, 2)), f32, DIMS(2), 1, 2);
    WANT_COLUMN(AF(pad, COLUMN(f32, 1, 2), 1, DIMS(1), 1, DIMS(2), AF_PAD_SYM), f32, 1, 1, 2, 2, 1);
    WANT(AF(range, 2, DIMS(2, 2), 1, s32), s32, DIMS(2, 2), 0, 0, 1, 1);
    WANT(AF(matmul, grid(), grid(), AF_MAT_NONE, AF_MAT_TRANS), f32, DIMS(2, 2), 35, 44, 44, 56);
}

CASE(indexing)
{
    af_array out = NULL;
    af_index_t both[] = {{.idx.arr = COLUMN(u32, 1, 0)}, {.idx.arr = COLUMN(f32, 0, 2)}};
    WANT(part(grid(), af_span, (af_seq){-1, 0, -2}), f32, DIMS(2, 2), 5, 6, 1, 2);
    WANT_COLUMN(AF(index, grid(), 1, &(af_seq){3, -1, 1}), f32, 4, 5, 6);
    WANT_COLUMN(AF(lookup, COLUMN(s32, 7, 8, 9), COLUMN(s32, -1, -2, -4, 3, 4, 6), 0), s32, 7, 8, 7, 9, 8, 9);
    WANT(AF(index_gen, grid(), 2, both), f32, DIMS(2, 2), 2, 1, 6, 5);
    WANT(AF(assign_gen, grid(), 2, both, ARRAY(f32, DIMS(2, 2), -1, -2, -3, -4)), f32, DIMS(2, 3), -2, -1, 3,
         4, -4, -3);
    WANT_ERROR(af_index(&out, grid(), 1, &(af_seq){3, 1, 1}), AF_ERR_ARG, "does not lead");
    WANT_ERROR(af_index(&out, grid(), 1, &(af_seq){0, 6, 1}), AF_ERR_SIZE, "reaches 6");
    WANT_ERROR(af_assign_seq(&out, grid(), 1, &(af_seq){0, 2, 1}, COLUMN(f32, 1, 2)), AF_ERR_SIZE,
               "selects [3 1 1 1]");
}

/* Boxes of floats have a way of their own, so integers must give the same. */
CASE(boxes_are_read_and_written_alike_at_every_type)
{
    static const af_dtype types[] = {f32, f64, s32};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        af_dtype type = types[i];
        af_array a = ARRAY(type, DIMS(2, 3, 2), 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12), out = NULL;
        af_array first = part(a, af_span, (af_seq){0, 0, 1}),
                 pair = part(a, (af_seq){1, 1, 1}, (af_seq){0.5, 1.5, 1});
        WANT_COLUMN(part(a, (af_seq){0, -1, 1}, (af_seq){2, 2, 1}), type, 5, 6);
        WANT_COLUMN(AF(index, a, 1, &(af_seq){1, 2, 1}), type, 2, 3);
        must(af_assign_seq(&a, a, 3, (af_seq[]){af_span, {2, 2, 1}, {1, 1, 1}}, BY(mul, first, 10)));
        must(af_assign_seq(&a, a, 2, (af_seq[]){{0, 0, 1}, {1, 2, 1}}, pair));
        WANT_ERROR(af_assign_seq(&a, a, 2, (af_seq[]){af_span, {3, 3, 1}}, first), AF_ERR_SIZE, "reaches 3");
        WANT_ERROR(af_assign_seq(&a, a, 2, (af_seq[]){af_span, {0, 1, 1}}, first), AF_ERR_SIZE,
                   "selects [2 2 1 1]");
        WANT_ERROR(af_index(&out, a, 2, (af_seq[]){af_span, {1, 1e300, 1}}), AF_ERR_SIZE, "reaches");
        WANT_ERROR(af_index(&out, a, 2, (af_seq[]){af_span, {NAN, 1, 1}}), AF_ERR_ARG, "does not lead");
        WANT_ERROR(af_index(NULL, a, 2, (af_seq[]){af_span, af_span}), AF_ERR_ARG, "af_index: out is NULL");
        WANT(a, type, DIMS(2, 3, 2), 1, 2, 2, 4, 4, 6, 7, 8, 9, 10, 10, 20);
        WANT(pair, type, DIMS(1, 2), 2, 4);
    }
}

CASE(an_assignment_to_all_of_an_array_stays_lazy)
{
    af_array a = grid(), three = COLUMN(s32, 3), line = COLUMN(f32, 1, 2);
    uint64_t before = kiln_get_counters().launches;
    for (int i = 0; i < 3; i++)
        must(af_assign_seq(&a, a, 2, (af_seq[]){af_span, af_span}, OP(add, a, a)));
    must(af_eval(a));
    assert_int_equal(kiln_get_counters().launches - before, 1);
    WANT(a, f32, DIMS(2, 3), 8, 16, 24, 32, 40, 48);
    WANT(AF(assign_seq, a, 1, &af_span, three), f32, DIMS(2, 3), 3, 3, 3, 3, 3, 3);
    WANT_COLUMN(AF(assign_seq, line, 1, &(af_seq){1, 0, -1}, line), f32, 2, 1);
}

CASE(retained_handles_see_writes_and_expressions_do_not)
{
    af_array a = COLUMN(f32, 1, 2), twin = AF(retain_array, a), copy = AF(copy_array, a),
             twice = BY(mul, a, 2);
    must(af_assign_seq(&a, a, 1, &(af_seq){0, 0, 1}, COLUMN(f32, 9)));
    WANT_COLUMN(twin, f32, 9, 2);
    must(af_write_array(twin, (float[]){7}, sizeof(float), afHost));
    WANT_COLUMN(a, f32, 7, 2);
    must(af_replace_scalar(a, COLUMN(b8, 1, 0), 0));
    WANT_COLUMN(a, f32, 7, 0);
    WANT_COLUMN(twin, f32, 7, 2);
    WANT_COLUMN(copy, f32, 1, 2);
    WANT_COLUMN(twice, f32, 2, 4);
    WANT_ERROR(af_write_array(a, (float[3]){0}, 3 * sizeof(float), afHost), AF_ERR_SIZE, "12 bytes");
}

CASE(an_output_that_is_a_slice_changes_its_parent)
{
    af_array a = grid(), middle = part(a, af_span, (af_seq){1, 1, 1}), before = BY(mul, a, 1);
    must(af_gemm(&middle, AF_MAT_NONE, AF_MAT_NONE, &(float){10}, COLUMN(f32, 1, 2), COLUMN(f32, 1),
                 &(float){1}));
    WANT(a, f32, DIMS(2, 3), 1, 2, 13, 24, 5, 6);
    WANT(before, f32, DIMS(2, 3), 1, 2, 3, 4, 5, 6);
}

/* A cell lies in the memory of its first handle, which the others must be able to outlive. */
CASE(handles_and_slices_are_released_in_any_order)
{
    enum { HANDLES = 3, ORDERS = 6 };
    af_array keep = COLUMN(b8, 1, 0, 1), source = COLUMN(f32, 1, 2, 3);
    size_t mark = collector_mark();
    for (int round = 0; round < 3 * ORDERS; round++) {
        af_array held[HANDLES] = {NULL};
        must(af_add(&held[0], source, source, false));
        must(af_retain_array(&held[1], held[0]));
        must(af_index(&held[2], held[0], 1, &(af_seq){2, 0, -1}));
        int replaced = round / ORDERS - 1, first = round % HANDLES, step = 1 + round / HANDLES % 2;
        if (replaced >= 0)
            must(af_replace_scalar(held[replaced], keep, 7));
        for (int i = 0; i < HANDLES; i++) {
            int next = (first + i * step) % HANDLES, count = 0;
            WANT_COLUMN(BY(add, held[next], 0), f32, next == 2 ? 6 : 2, next == replaced ? 7 : 4,
                        next == 2 ? 2 : 6);
            must(af_get_data_ref_count(&count, held[next]));
            assert_int_equal(count, 1 + (next < 2 && replaced < 0 && held[1 - next]));
            must(af_release_array(held[next]));
            held[next] = NULL;
            collect(mark);
        }
    }
}

CASE(the_commonest_calls_keep_the_rules_of_the_others)
{
    af_array x = COLUMN(f32, 1, 2, 3), out = NULL;
    WANT_ERROR(af_add(NULL, x, x, false), AF_ERR_ARG, "af_add: out is NULL");
    WANT_ERROR(af_sin(NULL, x), AF_ERR_ARG, "af_sin: out is NULL");
    WANT_ERROR(af_retain_array(NULL, x), AF_ERR_ARG, "af_retain_array: out is NULL");
    WANT_ERROR(af_get_type(NULL, x), AF_ERR_ARG, "af_get_type: result is NULL");
    WANT_ERROR(af_mul(&out, x, COLUMN(f32, 1, 2), false), AF_ERR_SIZE, "af_mul: dimensions");
    WANT_ERROR(af_constant(&out, 1, 2, DIMS(-2, -3), f32), AF_ERR_SIZE, "af_constant: dimension 0");
    WANT_ERROR(af_sum(&out, x, 4), AF_ERR_ARG, "af_sum: the dimension is 4");
    WANT_COLUMN(OP(add, x, AF(constant, 0.5, 1, DIMS(3), f64)), f64, 1.5, 2.5, 3.5);
    WANT_COLUMN(OP(sub, number(5, x), number(2, x)), f32, 3, 3, 3);
    WANT_COLUMN(BY(maxof, COLUMN(f32, NAN, -1, 4), 0), f32, 0, 0, 4);
    WANT_COLUMN(BY(minof, x, NAN), f32, 1, 2, 3);

    /* Results belong to the program, even while it has one of Kiln's own scopes open. */
    kiln_scope *scope = kiln_scope_open();
    af_array results[] = {AF(sqrt, squared(x)), AF(shift, x, 1, 0, 0, 0), AF(sum, x, 0),
                          AF(index, x, 1, &(af_seq){1, 2, 1})};
    kiln_scope_close(scope);
    WANT_COLUMN(results[0], f32, 1, 2, 3);
    WANT_COLUMN(results[1], f32, 3, 1, 2);
    WANT_COLUMN(results[2], f32, 6);
    WANT_COLUMN(results[3], f32, 2, 3);

    af_array ones = number(1, x), doubled = BY(mul, ones, 2);
    must(af_assign_seq(&ones, ones, 1, &(af_seq){1, 2, 1}, AF(constant, 9, 1, DIMS(2), f32)));
    WANT_COLUMN(OP(add, ones, x), f32, 2, 11, 12);
    WANT_COLUMN(doubled, f32, 2, 2, 2);
}

CASE(a_lent_pointer_is_the_array_s_alone)
{
    af_backend backend = AF_BACKEND_DEFAULT;
    must(af_get_active_backend(&backend));
    if (backend != AF_BACKEND_CPU)
        skip();
    af_array a = COLUMN(f32, 1, 2), twin = AF(retain_array, a), twice = BY(mul, a, 2);
    void *pointer = NULL, *again = NULL;
    must(af_get_device_ptr(&pointer, a));
    af_array before = AF(copy_array, a);
    af_array later = AF(retain_array, a);
    must(af_get_device_ptr(&again, later));
    must(af_unlock_array(later));
    assert_ptr_not_equal(again, pointer);
    *(float *)pointer = 5;
    must(af_unlock_array(a));
    must(af_get_device_ptr(&again, a));
    must(af_unlock_array(a));
    assert_ptr_equal(again, pointer);
    WANT_COLUMN(a, f32, 5, 2);
    WANT_COLUMN(twin, f32, 1, 2);
    WANT_COLUMN(before, f32, 1, 2);
    WANT_COLUMN(twice, f32, 2, 4);
    must(af_alloc_device_v2(&pointer, 2 * sizeof(int)));
    memcpy(pointer, (int[]){3, 4}, 2 * sizeof(int));
    WANT_ERROR(af_device_array(&twin, pointer, 1, DIMS(3), s32), AF_ERR_SIZE, "8 bytes");
    WANT_COLUMN(AF(device_array, pointer, 1, DIMS(2), s32), s32, 3, 4);
    dim_t offset = 0;
    a = AF(create_strided_array, ((int[]){0, 1, 2, 3, 4, 5}), 1, 2, DIMS(2, 2), DIMS(1, 3), s32, afHost);
    WANT(a, s32, DIMS(2, 2), 1, 2, 4, 5);
    must(af_get_offset(&offset, a));
    assert_int_equal(offset, 1);
}

CASE(constants_tiles_and_live_handles_cost_nothing)
{
    af_array row = AF(randu, 2, DIMS(1, 300), f32), x = AF(randu, 2, DIMS(200, 300), f32);
    must(af_eval_multiple(2, (af_array[]){row, x}));
    kiln_counters before = kiln_get_counters();
    must(af_eval(AF(sum, BY(add, BY(mul, OP(sub, x, stretched(row, x)), 2), 1), 0)));
    assert_int_equal(kiln_get_counters().launches - before.launches, 1);
    assert_int_equal(kiln_get_counters().bytes_stored - before.bytes_stored, 300 * sizeof(float));
}

CASE(a_b8_is_a_byte)
{
    af_array a = COLUMN(b8, 1, 1, 0), votes = OP(add, a, COLUMN(b8, 1, 0, 0));
    af_array bytes = AF(create_array, ((char[]){0, 7, -2}), 1, DIMS(3), b8);
    WANT_COLUMN(votes, b8, 2, 1, 0);
    WANT_COLUMN(BY(eq, votes, 2), b8, 1, 0, 0);
    WANT_COLUMN(AF(sum, bytes, 0), u32, 2);
    WANT_COLUMN(AF(accum, bytes, 0), u32, 0, 1, 2);
    WANT_COLUMN(AF(max, bytes, 0), b8, 7);
    WANT_COLUMN(AF(join, 0, AF(flip, bytes, 0), a), b8, -2, 7, 0, 1, 1, 0);
    WANT_COLUMN(AF(select, bytes, COLUMN(s8, 1, 2, 3), COLUMN(s8, 4, 5, 6)), s8, 4, 2, 3);
    WANT_COLUMN(OP(add, bytes, COLUMN(s8, 1)), s8, 1, 8, -1);
    WANT_COLUMN(AF(cast, bytes, s8), s8, 0, 7, -2);
    WANT_COLUMN(AF(cast, COLUMN(s8, 0, 5), b8), b8, 0, 1);
    WANT_COLUMN(AF(diff1, a, 0), b8, 0, -1);
    WANT_COLUMN(AF(select_scalar_r, a, a, 9), b8, 1, 1, 9);
    must(af_assign_seq(&a, a, 1, &(af_seq){1, 1, 1}, AF(constant, 3, 1, DIMS(1), b8)));
    WANT_COLUMN(a, b8, 1, 3, 0);
}

CASE(a_locked_array_is_read_at_the_call_and_written_in_place)
{
    af_backend backend = AF_BACKEND_DEFAULT;
    must(af_get_active_backend(&backend));
    if (backend != AF_BACKEND_CPU)
        skip();
    af_array a = COLUMN(f32, 3, 0, 1), values = NULL;
    float *elements = NULL;
    must(af_get_device_ptr((void **)&elements, a));
    af_array total = AF(sum, a, 0), positions = AF(where, a), flipped = AF(flip, a, 0);
    AF(sort_by_key, &values, a, a, 0, true);
    elements[1] = 5;
    must(af_assign_seq(&a, a, 1, &(af_seq){0, 1, 1}, AF(index, a, 1, &(af_seq){1, 2, 1})));
    assert_memory_equal(elements, ((float[]){5, 1, 1}), 3 * sizeof *elements);
    must(af_unlock_array(a));
    WANT_COLUMN(a, f32, 5, 1, 1);
    WANT_COLUMN(total, f32, 4);
    WANT_COLUMN(positions, u32, 0, 2);
    WANT_COLUMN(flipped, f32, 1, 0, 3);
    WANT_COLUMN(finished(values), f32, 0, 1, 3);
}

CASE(constants_and_tiles_are_arrays_like_any_other)
{
    af_array row = ARRAY(f32, DIMS(1, 2), 1, 2), tiles = AF(tile, row, 2, 1, 1, 1), two = number(2, tiles);
    WANT(OP(sub, two, AF(sqrt, squared(tiles))), f32, DIMS(2, 2), 1, 1, 0, 0);
    WANT(AF(tile, tiles, 1, 2, 1, 1), f32, DIMS(2, 4), 1, 1, 2, 2, 1, 1, 2, 2);
    WANT(AF(tile, two, 1, 1, 2, 1), f32, DIMS(2, 2, 2), 2, 2, 2, 2, 2, 2, 2, 2);
    WANT(AF(sum, OP(mul, two, two), 0), f32, DIMS(1, 2), 8, 8);
    WANT_COLUMN(OP(div, AF(constant, 7, 1, DIMS(2), s32), COLUMN(s32, 2, -2)), s32, 3, -3);
    WANT_COLUMN(BY(add, COLUMN(u8, 200), 356), u8, 44);
    WANT_COLUMN(OP(add, AF(constant, -1, 1, DIMS(1), s16), COLUMN(u32, 0)), u32, UINT32_MAX);
    WANT_COLUMN(OP(div, AF(constant_long, 7, 1, DIMS(1)), COLUMN(f32, 2)), f32, 3.5);
    WANT_COLUMN(OP(mul, COLUMN(u8, 200), AF(constant_long, -2, 1, DIMS(1))), s64, -400);
    WANT_COLUMN(OP(eq, AF(constant, 0.1, 1, DIMS(1), f32), COLUMN(f64, 0.1F)), b8, 1);
    WANT_COLUMN(AF(real, OP(sub, AF(constant_long, 7, 1, DIMS(1)), COLUMN(c32, 2))), f32, 5);
    must(af_assign_seq(&tiles, tiles, 1, &(af_seq){0, 0, 1}, COLUMN(f32, 9)));
    must(af_assign_seq(&two, two, 1, &(af_seq){3, 3, 1}, COLUMN(f32, 0)));
    WANT(OP(add, tiles, two), f32, DIMS(2, 2), 11, 3, 4, 2);
    WANT(row, f32, DIMS(1, 2), 1, 2);
}

static af_index_t *where(af_index_t *index, af_array mask)
{
    *index = (af_index_t){.idx.arr = AF(where, mask)};
    return index;
}

CASE(an_index_by_where_stores_no_positions)
{
    af_index_t index;
    af_array x = grid(), out = NULL;
    uint64_t before = kiln_get_counters().bytes_stored;
    af_array large = AF(index_gen, x, 1, where(&index, BY(gt, x, 3)));
    assert_in_range(kiln_get_counters().bytes_stored - before, 0, 3 * sizeof(float) + sizeof(int));
    WANT_COLUMN(large, f32, 4, 5, 6);
    WANT(AF(assign_gen, x, 1, &index, number(0, large)), f32, DIMS(2, 3), 1, 2, 3, 0, 0, 0);
    WANT_ERROR(af_assign_gen(&out, x, 1, &index, AF(constant, 0, 1, DIMS(2), f32)), AF_ERR_SIZE,
               "selects [3 ");
    af_array mask = BY(gt, x, 4);
    assert_true(SCALAR(count_all, mask) == 2 && SCALAR(sum_all, mask) == 2);
    WANT(AF(assign_gen, x, 1, where(&index, mask), AF(constant, 7, 1, DIMS(2), f32)), f32, DIMS(2, 3), 1, 2,
         3, 4, 7, 7);
    must(af_write_array(mask, (char[]){1}, 1, afHost));
    assert_true(SCALAR(count_all, mask) == 3);
    must(af_assign_gen(&x, x, 1, where(&index, BY(lt, x, 3)), COLUMN(f32, 8, 9)));
    WANT(x, f32, DIMS(2, 3), 8, 9, 3, 4, 5, 6);
    WANT_COLUMN(index.idx.arr, u32, 0, 1);
    WANT_COLUMN(AF(index_gen, x, 1, where(&index, COLUMN(s32, 0, 4))), f32, 9);
    for (int many = 1; many < 12; many++)
        WANT_COLUMN(AF(lookup, COLUMN(s32, 4, many), where(&index, COLUMN(s32, 0, 1))->idx.arr, 0), s32,
                    many);
}

CASE(a_reduction_by_sorted_keys_sorts_nothing)
{
    af_array values = NULL, sums = NULL, counts = NULL;
    af_array keys = AF(sort_by_key, &values, COLUMN(s32, 7, -2, 7, 3), COLUMN(f32, 1, 2, -1, NAN), 0, true);
    assert_int_equal(length(finished(values), 0), 4);
    WANT_COLUMN(AF(sum_by_key_nan, &sums, keys, values, 0, 5), s32, -2, 3, 7);
    WANT_COLUMN(finished(sums), f32, 2, 5, 0);
    AF(count_by_key, &counts, keys, values, 0);
    WANT_COLUMN(finished(counts), u32, 1, 1, 2);
    WANT_COLUMN(values, f32, 2, NAN, 1, -1);
    WANT_COLUMN(keys, s32, -2, 3, 7, 7);
    keys = AF(sort_by_key, &values, COLUMN(u32, 1, 2, 1), COLUMN(s32, 3, 4, 5), 0, false);
    WANT_COLUMN(AF(max_by_key, &sums, keys, finished(values), 0), u32, 2, 1);
    WANT_COLUMN(finished(sums), s32, 4, 5);
}

CASE(many_positions_are_mirrored_like_few)
{
    af_array positions = AF(tile, COLUMN(s32, 2, 0), 2500, 1, 1, 1);
    must(af_eval(positions));
    assert_true(SCALAR(sum_all, AF(lookup, COLUMN(s32, 7, 8, 9), positions, 0)) == 2500 * 16);
    assert_true(SCALAR(sum_all, AF(lookup, COLUMN(s32, 7, 8), positions, 0)) == 2500 * 15);
    must(af_write_array(positions, (int[]){-2}, sizeof(int), afHost));
    must(af_eval(positions));
    assert_true(SCALAR(sum_all, AF(lookup, COLUMN(s32, 7, 8, 9, 6), positions, 0)) == 2500 * 16 - 1);
}

CASE(sync_finishes_what_arrayfire_would_have_started)
{
    af_array x = AF(randu, 1, DIMS(1000), f32), noise = AF(randu, 1, DIMS(1000), f32);
    uint64_t before = kiln_get_counters().bytes_stored;
    AF(sum, OP(add, x, noise), 0);
    AF(randu, 1, DIMS(10), f32);
    must(af_sync(-1));
    assert_int_equal(kiln_get_counters().bytes_stored - before, 11 * sizeof(float));
}

CASE(results_that_are_kept_unread_do_not_pin_their_operands)
{
    enum { COUNT = 100000, STEPS = 100 };
    static float host[COUNT];
    af_array sums[STEPS];
    uint64_t before = kiln_device_memory(kiln_get_device()).used_bytes;
    for (int step = 0; step < STEPS; step++) {
        host[step] = 1;
        must(af_sum(&sums[step], AF(create_array, host, 1, DIMS(COUNT), f32), 0));
        collect(0);
    }
    assert_in_range(kiln_device_memory(kiln_get_device()).used_bytes - before, 0, 10 * sizeof host);
    for (int step = 0; step < STEPS; step++)
        assert_true(SCALAR(sum_all, finished(sums[step])) == step + 1);
}

/* ArrayFire 3.10 drew these. */
CASE(the_default_stream)
{
    af_array places = COLUMN(s32, 0, 1, 256, 1024);
    must(af_set_seed(7));
    WANT_COLUMN(AF(lookup, AF(randu, 1, DIMS(3000), u32), places, 0), u32, 4099963437, 1747881627, 3221879260,
                3365326316);
    WANT_COLUMN(AF(index, AF(randu, 1, DIMS(3000), f32), 1, &(af_seq){0, 0, 1}), f32, 0.19882417);
}

CASE(files_and_text)
{
    static const unsigned char format[] = {1, 1, 0, 0, 0, 1,  0, 0,        0,        'k',      35,       0, 0,
                                           0, 0, 0, 0, 0, u8, 2, [27] = 1, [35] = 1, [43] = 1, [51] = 8, 9};
    char path[] = "arrays-XXXXXX", bytes[sizeof format + 1], *text = NULL;
    int index = -1;
    af_array out = NULL;
    close(mkstemp(path));
    must(af_save_array(&index, "k", COLUMN(u8, 8, 9), path, false));
    FILE *file = fopen(path, "rb");
    assert_int_equal(fread(bytes, 1, sizeof bytes, file), sizeof format);
    fclose(file);
    assert_memory_equal(bytes, format, sizeof format);
    must(af_save_array(&index, "k", grid(), path, true));
    assert_int_equal(index, 1);
    WANT_COLUMN(AF(read_array_key, path, "k"), u8, 8, 9);
    WANT(AF(read_array_index, path, 1), f32, DIMS(2, 3), 1, 2, 3, 4, 5, 6);
    WANT_ERROR(af_read_array_key(&out, path, "q"), AF_ERR_INVALID_ARRAY, "no key \"q\"");
    for (off_t size = 2 * sizeof format; size >= 0; size--) {
        assert_int_equal(truncate(path, size), 0);
        WANT_ERROR(af_read_array_index(&out, path, 1), AF_ERR_ARG, path);
    }
    unlink(path);
    must(af_array_to_string(&text, "g", grid(), 1, true));
    assert_string_equal(text, "g\n[2 3 1 1]\n    1.0     3.0     5.0 \n    2.0     4.0     6.0 \n\n");
    af_free_host(text);
}

CASE(a_result_of_reordered_operands_is_linear)
{
    const float elements[] = {1, 2, 3, 4, 5, 6, 7, 8};
    af_array cube = ARRAY(f32, DIMS(2, 2, 2), 1, 2, 3, 4, 5, 6, 7, 8);
    af_array swapped = AF(reorder, cube, 0, 2, 1, 3), sum = AF(add, swapped, swapped, false);
    af_array given = AF(create_strided_array, elements, 0, 3, DIMS(2, 2, 2), DIMS(1, 4, 2), f32, afHost);
    af_array square = AF(mul, given, given, false);
    af_array arrays[] = {given, sum, square};
    must(af_eval_multiple(3, arrays));
    dim_t strides[AF_MAX_DIMS];
    for (int i = 0; i < 3; i++) {
        must(af_get_strides(strides, strides + 1, strides + 2, strides + 3, arrays[i]));
        assert_int_equal(strides[1], i == 0 ? 4 : 2);
        assert_int_equal(strides[2], i == 0 ? 2 : 4);
    }
    WANT(sum, f32, DIMS(2, 2, 2), 2, 4, 10, 12, 6, 8, 14, 16);
}

CASE(statistics)
{
    af_array x = COLUMN(s32, 1, 2, 3, 6), weights = COLUMN(f32, 1, 1, 0, 2), positions = NULL;
    WANT_COLUMN(AF(mean, x, 0), f32, 3);
    WANT_COLUMN(AF(var, x, true, 0), f32, 14.0 / 3);
    WANT_COLUMN(AF(var_v2, x, AF_VARIANCE_DEFAULT, 0), f32, 14.0 / 3);
    assert_true(SCALAR(var_all_v2, x, AF_VARIANCE_DEFAULT) == 3.5);
    WANT_COLUMN(AF(stdev, x, 0), f32, sqrt(3.5));
    WANT_COLUMN(AF(mean_weighted, x, weights, 0), f32, 3.75);
    WANT_COLUMN(AF(var_weighted, x, weights, 0), f32, 5.1875);
    WANT_COLUMN(AF(median, x, 0), f32, 2.5);
    WANT_COLUMN(AF(cov_v2, x, x, AF_VARIANCE_DEFAULT), f32, 3.5);
    WANT(AF(cov_v2, grid(), grid(), AF_VARIANCE_DEFAULT), f32, DIMS(1, 3), 0.25, 0.25, 0.25);
    WANT_COLUMN(AF(topk, &positions, x, 2, -1, AF_TOPK_DEFAULT), s32, 6, 3);
    WANT_COLUMN(finished(positions), u32, 3, 2);
}

CASE(linear_algebra)
{
    af_array a = ARRAY(f64, DIMS(2, 2), 1, 2, 3, 2), b = COLUMN(f64, 7, 6), upper = NULL, pivot = NULL;
    int info = 0;
    unsigned rank = 0;
    double norm = 0;
    WANT(AF(lu, &upper, &pivot, a), f64, DIMS(2, 2), 1, 0.5, 0, 1);
    WANT(finished(upper), f64, DIMS(2, 2), 2, 0, 2, 2);
    WANT_COLUMN(finished(pivot), s32, 1, 0);
    WANT_COLUMN(AF(solve, a, b, AF_MAT_NONE), f64, 1, 2);
    WANT_COLUMN(AF(solve, a, b, AF_MAT_UPPER), f64, -2, 3);
    af_array q = NULL, r = NULL, tau = NULL;
    must(af_qr(&q, &r, &tau, ARRAY(f64, DIMS(3, 2), 3, 4, 0, 1, 2, 0)));
    WANT(collected(AF_SUCCESS, &q), f64, DIMS(3, 3), -0.6, -0.8, 0, -0.8, 0.6, 0, 0, 0, 1);
    WANT(collected(AF_SUCCESS, &r), f64, DIMS(3, 2), -5, 0, 0, -2.2, 0.4, 0);
    WANT_COLUMN(collected(AF_SUCCESS, &tau), f64, 1.6, 0);
    WANT_COLUMN(AF(solve, ARRAY(f64, DIMS(1, 2), 1, 1), COLUMN(f64, 4), AF_MAT_NONE), f64, 2, 2);
    WANT_COLUMN(AF(matmul, AF(constant, 2, 2, DIMS(2, 2), f64), b, AF_MAT_NONE, AF_MAT_NONE), f64, 26, 26);
    WANT(AF(inverse, a, AF_MAT_NONE), f64, DIMS(2, 2), -0.5, 0.5, 0.75, -0.25);
    assert_float_equal(SCALAR(det, a), -4, 1e-6);
    AF(cholesky, &info, a, true);
    assert_int_equal(info, 2);
    must(af_rank(&rank, ARRAY(f32, DIMS(2, 2), 0, 0, 1, 2), 1e-5));
    assert_int_equal(rank, 1);
    must(af_norm(&norm, a, AF_NORM_MATRIX_L_PQ, 2, 1));
    assert_float_equal(norm, sqrt(5) + sqrt(13), 1e-6);
    pivot = AF(lu_inplace, a, true);
    WANT_COLUMN(pivot, s32, 2, 2);
    WANT_COLUMN(AF(solve_lu, a, pivot, b, AF_MAT_NONE), f64, 1, 2);
}

#define TIMES(a, b) AF(matmul, a, b, AF_MAT_NONE, AF_MAT_NONE)

static double distance(af_array a, af_array b)
{
    return SCALAR(max_all, AF(abs, OP(sub, a, b)));
}

/* A tall system's residual is orthogonal to the columns, and a wide one's solution is made of the rows. */
CASE(least_squares)
{
    for (int turn = 0; turn < 8; turn++) {
        af_dtype type = turn % 2 ? c64 : f64;
        dim_t sides = turn & 2 ? 40 : 3, batch = turn & 4 ? 2 : 1;
        af_array a = AF(randn, 3, DIMS(30, 12, batch), type), b = AF(randn, 3, DIMS(30, sides, batch), type);
        af_array wide = AF(transpose, a, true),
                 shortest = TIMES(a, AF(randn, 3, DIMS(12, sides, batch), type));
        assert_true(distance(TIMES(wide, TIMES(a, AF(solve, a, b, AF_MAT_NONE))), TIMES(wide, b)) < 1e-11);
        assert_true(distance(AF(solve, wide, TIMES(wide, shortest), AF_MAT_NONE), shortest) < 1e-11);
        af_array twice = AF(join, 1, a, a), x = AF(randn, 3, DIMS(12, sides, batch), type);
        x = AF(join, 0, x, x);
        assert_true(distance(AF(solve, twice, TIMES(twice, x), AF_MAT_NONE), x) < 1e-11);
    }
    af_array out = NULL, spoilt = AF(constant, NAN, 2, DIMS(30, 12), f32);
    WANT_ERROR(af_solve(&out, spoilt, spoilt, AF_MAT_NONE), AF_ERR_RUNTIME, "NaN");
}

CASE(signals)
{
    af_array x = COLUMN(f32, 1, 2, 3, 4), taps = COLUMN(f32, 1, 10), spectrum = AF(fft_r2c, x, 1, 0);
    WANT_COLUMN(AF(imag, spectrum), f32, 0, 2, 0);
    WANT_COLUMN(AF(fft_c2r, spectrum, 1, false), f32, 4, 8, 12, 16);
    WANT_COLUMN(AF(real, AF(ifft, AF(fft, x, 1, 0), 0.25, 0)), f32, 1, 2, 3, 4);
    WANT_COLUMN(AF(convolve1, x, taps, AF_CONV_DEFAULT, AF_CONV_AUTO), f32, 12, 23, 34, 40);
    WANT_COLUMN(AF(fft_convolve1, COLUMN(s32, 1, 2), taps, AF_CONV_EXPAND), s32, 1, 12, 20);
    WANT(AF(convolve2_sep, taps, COLUMN(f32, 2), grid(), AF_CONV_DEFAULT), f32, DIMS(2, 3), 24, 40, 68, 80,
         112, 120);
    WANT(AF(convolve2_nn, grid(), taps, 2, DIMS(1, 2), 2, DIMS(0, 0), 2, DIMS(1, 1)), f32, DIMS(1, 2), 12,
         56);
    WANT(AF(convolve2_nn, COLUMN(f32, 3), COLUMN(f32, 2), 1, DIMS(1), 1, DIMS(0), 1, DIMS(1)), f32,
         DIMS(1, 3), 0, 6, 0);
    WANT_COLUMN(AF(iir, COLUMN(f32, 2), COLUMN(f32, 2, -2), x), f32, 1, 3, 6, 10);
    WANT_COLUMN(AF(medfilt1, x, 3, AF_PAD_SYM), f32, 2, 2, 3, 3);
    WANT_COLUMN(AF(approx1, x, COLUMN(f32, 0.5, 3, 3.5), AF_INTERP_LINEAR, -1), f32, 1.5, 4, -1);
}

TEST_PROGRAM(TEST(arithmetic), TEST(reductions_scans_and_sorts), TEST(rearranging), TEST(indexing),
             TEST(boxes_are_read_and_written_alike_at_every_type),
             TEST(retained_handles_see_writes_and_expressions_do_not),
             TEST(an_output_that_is_a_slice_changes_its_parent), TEST(a_lent_pointer_is_the_array_s_alone),
             TEST(constants_tiles_and_live_handles_cost_nothing), TEST(a_b8_is_a_byte),
             TEST(a_locked_array_is_read_at_the_call_and_written_in_place),
             TEST(constants_and_tiles_are_arrays_like_any_other), TEST(an_index_by_where_stores_no_positions),
             TEST(a_reduction_by_sorted_keys_sorts_nothing), TEST(many_positions_are_mirrored_like_few),
             TEST(sync_finishes_what_arrayfire_would_have_started),
             TEST(results_that_are_kept_unread_do_not_pin_their_operands),
             TEST(an_assignment_to_all_of_an_array_stays_lazy), TEST(the_default_stream),
             TEST(handles_and_slices_are_released_in_any_order),
             TEST(the_commonest_calls_keep_the_rules_of_the_others),
             TEST(a_result_of_reordered_operands_is_linear), TEST(files_and_text), TEST(statistics),
             TEST(linear_algebra), TEST(least_squares), TEST(signals))
