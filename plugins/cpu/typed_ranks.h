/* Between keys and the signed integers that the quicksort orders. Part of sort_loops.c, which includes it
 * once for each width. */

#define TOP ((U)1 << (WIDTH - 1))

/* kiln_key_map, at this width. */
typedef struct {
    U reverse; /* all ones if the direction is -1 */
    U bias;
    U sign;    /* the top bit for floats, else 0 */
    U highest; /* the number that every NaN gets */
} SIZED(map);

static SIZED(map) SIZED(map_for)(const kiln_sort_job *job)
{
    U bias = (U)kiln_key_map_for(job->dtype, WIDTH, job->descending).bias;
    bool floating = kiln_dtype_is(job->dtype, KILN_CLASS_FLOAT);
    return (SIZED(map)){job->descending ? ~(U)0 : 0, bias, floating ? TOP : 0,
                        floating ? 2 * bias + 1 : ~(U)0};
}

/* From a float's sign and magnitude to two's complement, or back. An integer stays as it is. */
ALWAYS U SIZED(with_sign)(U bits, SIZED(map) map)
{
    return bits & map.sign ? TOP - bits : bits;
}

ALWAYS U SIZED(number_of)(U bits, SIZED(map) map)
{
    U number = (SIZED(with_sign)(bits, map) ^ map.reverse) - map.reverse + map.bias;
    return number < map.highest ? number : map.highest;
}

ALWAYS U SIZED(key_of)(U number, SIZED(map) map)
{
    return SIZED(with_sign)(((number - map.bias) ^ map.reverse) - map.reverse, map);
}

ALWAYS bool SIZED(encode_into)(U *ranks, const kiln_sort_job *job, int64_t first, int64_t end, bool writes)
{
    const SIZED(map) map = SIZED(map_for)(job);
    const U *keys = job->keys;
    U lossy = 0;
#pragma omp simd reduction(| : lossy)
    for (int64_t i = first; i < end; i++) {
        U number = SIZED(number_of)(keys[i], map);
        lossy |= (U)(keys[i] == TOP) | (U)(number == map.highest);
        if (writes)
            ranks[i] = number ^ TOP;
    }
    return map.sign && lossy;
}

static bool SIZED(encode)(const kiln_sort_job *job, int64_t first, int64_t end)
{
    return job->sorted ? SIZED(encode_into)(job->sorted, job, first, end, true)
                       : SIZED(encode_into)(NULL, job, first, end, false);
}

static void SIZED(decode)(const kiln_sort_job *job, int64_t first, int64_t end)
{
    const SIZED(map) map = SIZED(map_for)(job);
    U *sorted = job->sorted;
#pragma omp simd
    for (int64_t i = first; i < end; i++)
        sorted[i] = SIZED(key_of)(sorted[i] ^ TOP, map);
}

static void SIZED(restore)(const kiln_sort_job *job, int64_t first, int64_t end)
{
    const SIZED(map) map = SIZED(map_for)(job);
    const U *keys = job->keys;
    U *sorted = job->sorted;
    int64_t next_zero = first, next_nan = end;
#pragma omp simd reduction(+ : next_zero, next_nan)
    for (int64_t i = first; i < end; i++) {
        next_zero += SIZED(number_of)(keys[i], map) < map.bias;
        next_nan += -((keys[i] & ~TOP) > map.bias);
    }
    for (int64_t i = first; i < end; i++)
        if ((keys[i] & ~TOP) - 1 >= map.bias)
            sorted[keys[i] & ~TOP ? next_nan++ : next_zero++] = keys[i];
}

static kiln_key_bounds SIZED(bound)(const kiln_sort_job *job, int64_t first, int64_t end)
{
    const SIZED(map) map = SIZED(map_for)(job);
    const U *keys = job->keys;
    /* gcc makes no vectors of the least number, but it does of the greatest complement. */
    U most = 0, below = 0;
#pragma omp simd reduction(max : most, below)
    for (int64_t i = first; i < end; i++) {
        U number = SIZED(number_of)(keys[i], map);
        below = (U)~number > below ? (U)~number : below;
        most = number > most ? number : most;
    }
    return (kiln_key_bounds){(U)~below, most};
}

ALWAYS int64_t SIZED(packed)(U key, SIZED(map) map, kiln_packing packing, int64_t position)
{
    uint64_t kept = (SIZED(number_of)(key, map) - packing.base) >> packing.shift << packing.bits;
    return (int64_t)((kept ^ (uint64_t)INT64_MIN) | (uint64_t)position);
}

static void SIZED(pack)(const kiln_sort_job *job, int64_t first, int64_t end, int64_t origin,
                        kiln_packing packing, bool again)
{
    const SIZED(map) map = SIZED(map_for)(job);
    const U *keys = job->keys;
    int64_t *order = job->order;
    if (again) {
        for (int64_t i = first; i < end; i++) {
            int64_t position = order[i] & (((int64_t)1 << packing.bits) - 1);
            order[i] = SIZED(packed)(keys[origin + position], map, packing, position);
        }
        return;
    }
#pragma omp simd
    for (int64_t i = first; i < end; i++)
        order[i] = SIZED(packed)(keys[i], map, packing, i - origin);
}

/* An integer's entry in a table that starts at the number `least`. */
ALWAYS U SIZED(entry_of)(U key, SIZED(map) map, uint64_t least)
{
    return (key ^ map.reverse) + (map.bias - map.reverse - (U)least);
}

static void SIZED(count)(const kiln_sort_job *job, int64_t first, int64_t end, uint64_t least, int64_t *table)
{
    const SIZED(map) map = SIZED(map_for)(job);
    const U *keys = job->keys;
    _Pragma("GCC unroll 4") for (int64_t i = first; i < end; i++)
        table[SIZED(entry_of)(keys[i], map, least)]++;
}

static void SIZED(place)(const kiln_sort_job *job, int64_t first, int64_t end, int64_t origin, uint64_t least,
                         int64_t *table)
{
    enum { LINE = KILN_CPU_ALIGNMENT / sizeof *job->order };
    const SIZED(map) map = SIZED(map_for)(job);
    const U *keys = job->keys;
    int64_t *order = job->order;
    for (int64_t i = first; i < end; i++) {
        int64_t *to = order + table[SIZED(entry_of)(keys[i], map, least)]++;
        *to = i - origin;
        __builtin_prefetch(to + LINE, 1);
    }
}

static void SIZED(fill)(const kiln_sort_job *job, int64_t first, int64_t end, uint64_t least,
                        const int64_t *table, int64_t entries)
{
    const SIZED(map) map = SIZED(map_for)(job);
    U *sorted = job->sorted;
    for (int64_t entry = 0; first < end; entry++) {
        const int64_t stop = entry + 1 < entries ? kiln_cpu_lesser(table[entry + 1], end) : end;
        const U key = SIZED(key_of)((U)least + (U)entry, map);
        /* A whole vector may run on into the next keys' places, which are written later. */
        for (int64_t i = first; i < stop; i += i + LANES <= end ? LANES : 1)
            if (i + LANES <= end)
                *(SIZED(vector) *)(sorted + i) = (SIZED(vector)){0} + (R)key;
            else
                sorted[i] = key;
        first = stop > first ? stop : first;
    }
}

static const kiln_sort_loops SIZED(loops) = {
    SIZED(sort),  SIZED(choose_pivot), SIZED(partition), SIZED(encode), SIZED(decode), SIZED(restore),
    SIZED(bound), SIZED(pack),         SIZED(count),     SIZED(place),  SIZED(fill)};

#undef TOP
