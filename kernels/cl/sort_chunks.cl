/* Sorting for a CPU: each group is one work-item, which takes one part of a row, or several short rows. */

/* A processor follows a few streams of stores by itself, but not one for each digit. */
#if defined __clang__ && (defined __x86_64__ || defined __aarch64__) && !CUDA
#define FETCH_NEXT_LINE(p) __builtin_prefetch((const void *)((size_t)(p) + 64), 1)
#else
#define FETCH_NEXT_LINE(p)
#endif

/* counts[row][digit][part] becomes how many keys of the part have the digit. */
KERNEL(1, 1) count_digits(PASS_PARAMETERS)
{
    key_map map = make_key_map(direction, bias);
    i64 row = group_id() / parts, part = group_id() % parts;
    keys += keys_offset + row * length;
    u32 count[RADIX];
    for (int digit = 0; digit < RADIX; digit++)
        count[digit] = 0;
    for (i64 i = length * part / parts, end = length * (part + 1) / parts; i < end; i++)
        count[digit_of(keys[i], map, (u32)shift)]++;
    for (int digit = 0; digit < RADIX; digit++)
        counts[(row * RADIX + digit) * parts + part] = count[digit];
}

/* By now an exclusive scan has turned each row's counts into places. */
KERNEL(1, 1) move_keys(PASS_PARAMETERS)
{
    key_map map = make_key_map(direction, bias);
    i64 row = group_id() / parts, part = group_id() % parts, start = row * length;
    keys += keys_offset + start;
    u32 place[RADIX];
    for (int digit = 0; digit < RADIX; digit++)
        place[digit] = counts[(row * RADIX + digit) * parts + part];
    for (i64 i = length * part / parts, end = length * (part + 1) / parts; i < end; i++) {
        U key = keys[i];
        i64 at = start + place[digit_of(key, map, (u32)shift)]++;
        sorted[at] = key;
        FETCH_NEXT_LINE(sorted + at);
        if (ORDERED)
            put_position(new_order, at, shift == 0 ? (u32)i : order[start + i], last != 0);
    }
}

/* Rows of at most SHORT_ROW keys. A key's place is the number of keys that go before it, which vectorises. */
KERNEL(1, 1)
sort_short_rows(GLOBAL const U *keys, i64 keys_offset, GLOBAL U *sorted, GLOBAL i64 *order, i64 rows, i64 length,
                i64 rows_in_group, i64 direction, i64 bias)
{
    key_map map = make_key_map(direction, bias);
    keys += keys_offset;
    U ranks[SHORT_ROW];
    for (i64 row = group_id() * rows_in_group, end = LESSER(row + rows_in_group, rows); row < end; row++) {
        i64 start = row * length;
        for (int i = 0; i < length; i++)
            ranks[i] = rank_of(keys[start + i], map);
        for (int i = 0; i < length; i++) {
            u32 place = 0;
            for (int other = 0; other < (int)length; other++)
                place += (ranks[other] < ranks[i]) | ((ranks[other] == ranks[i]) & (other < i));
            sorted[start + place] = keys[start + i];
            if (ORDERED)
                order[start + place] = i;
        }
    }
}
