/* The loops of scans for one type V. Part of loops.c. Each is written once, for an operation
 * that is a constant by the time that it is compiled. */

INLINE V TYPED(combine)(kiln_op op, V a, V b)
{
    return op == KILN_OP_ADD        ? TYPED(body_ADD)(a, b, 0)
           : op == KILN_OP_MULTIPLY ? TYPED(body_MULTIPLY)(a, b, 0)
           : op == KILN_OP_MAXIMUM  ? TYPED(body_MAXIMUM)(a, b, 0)
                                    : TYPED(body_MINIMUM)(a, b, 0);
}

/* Calls function(op, ...) with `op` as a constant. */
#define FOR_OPERATION(op, function, ...)                                                                     \
    ((op) == KILN_OP_ADD        ? function(KILN_OP_ADD, __VA_ARGS__)                                         \
     : (op) == KILN_OP_MULTIPLY ? function(KILN_OP_MULTIPLY, __VA_ARGS__)                                    \
     : (op) == KILN_OP_MAXIMUM  ? function(KILN_OP_MAXIMUM, __VA_ARGS__)                                     \
                                : function(KILN_OP_MINIMUM, __VA_ARGS__))

typedef V TYPED(sums) __attribute__((vector_size(KILN_VECTOR_BYTES), aligned(sizeof(V))));
typedef U TYPED(lanes) __attribute__((vector_size(KILN_VECTOR_BYTES)));
#define LANES ((int64_t)(KILN_VECTOR_BYTES / sizeof(V)))

/* `combine` in each lane, for any operation but the product. */
INLINE TYPED(sums) TYPED(combine_lanes)(kiln_op op, TYPED(sums) a, TYPED(sums) b)
{
    if (op == KILN_OP_ADD)
        return a + b;
    TYPED(lanes) second = (TYPED(lanes))(op == KILN_OP_MAXIMUM ? a < b : b < a);
#ifdef FLOAT_LETTER
    second |= (TYPED(lanes))(b != b); /* NOLINT(misc-redundant-expression): a test for NaN */
#endif
    return (TYPED(sums))(((TYPED(lanes))b & second) | ((TYPED(lanes))a & ~second));
}

INLINE TYPED(sums) TYPED(in_each_lane)(V value)
{
    const TYPED(sums) first = {value};
    return SHUFFLE(first, first, (TYPED(lanes)){0});
}

/* Each lane with those below it. The upper half of every stretch takes the total of the lower half, so sums
 * of numbers that are not negative never fall from one lane to the next, however they round. */
INLINE TYPED(sums) TYPED(scan_lanes)(kiln_op op, TYPED(sums) x, TYPED(sums) nothing)
{
    const TYPED(lanes) lane = LANE_NUMBERS(TYPED(lanes));
    UNROLLED for (U half = 1; half < LANES; half *= 2)
    {
        TYPED(lanes) lower = (TYPED(lanes))((lane & half) == 0);
        x = TYPED(combine_lanes)(
            op, SHUFFLE(x, nothing, ((lane & ~(2 * half - 1)) + half - 1) | (lower & LANES)), x);
    }
    return x;
}

/* `running` with the last lane of `own`. */
INLINE TYPED(sums) TYPED(run_on)(kiln_op op, TYPED(sums) running, TYPED(sums) own)
{
    return TYPED(combine_lanes)(op, running, SHUFFLE(own, own, (TYPED(lanes)){0} + (LANES - 1)));
}

/* Scans the whole vectors of a block, and returns their total. Nothing is written if `out` is NULL. */
INLINE V TYPED(scan_vectors)(kiln_op op, const V *in, V *out, const kiln_scan_block *block, V neutral,
                             V carry, bool exclusive, kiln_scan_block *partner)
{
    const TYPED(lanes) lane = LANE_NUMBERS(TYPED(lanes));
    const int64_t count = block->count, ahead = block->ahead;
    const bool streams = block->streams && (uintptr_t)out % KILN_VECTOR_BYTES == 0;
    const TYPED(sums) nothing = TYPED(in_each_lane)(neutral), carried = TYPED(in_each_lane)(carry);
    const V *other = partner ? in + (partner->first - block->first) : NULL;
    TYPED(sums) running = nothing, other_total = nothing;
    for (int64_t i = 0; i + LANES <= count; i += LANES) {
        TYPED(sums) own = TYPED(scan_lanes)(op, *(const TYPED(sums) *)(in + i), nothing);
        if (out) {
            __builtin_prefetch(in + i + ahead);
            TYPED(sums) sums = TYPED(combine_lanes)(op, running, own);
            sums = TYPED(combine_lanes)(op, carried,
                                        exclusive ? SHUFFLE(running, sums, lane + (LANES - 1)) : sums);
            if (streams)
                STREAM(out + i, sums);
            else
                *(TYPED(sums) *)(out + i) = sums;
        }
        running = TYPED(run_on)(op, running, own);
        if (partner)
            other_total = TYPED(run_on)(op, other_total,
                                        TYPED(scan_lanes)(op, *(const TYPED(sums) *)(other + i), nothing));
    }
    if (partner)
        memcpy(&partner->total, &(V){other_total[0]}, sizeof(V));
    if (streams)
        FINISH_STREAMING();
    return running[0];
}

INLINE void TYPED(scan_rows)(kiln_op op, const kiln_scan_job *job, kiln_scan_block *block)
{
    const V neutral = FROM_BITS(kiln_op_neutral(op, job->dtype)),
            start = FROM_BITS(kiln_op_identity(op, job->dtype));
    const bool exclusive = job->exclusive, writes = block->writes;
    const int64_t count = block->count;
    V running = neutral, carry;
    bool restarts = false;
    for (int64_t row = 0, first = block->first; row < block->rows; row++, first += count) {
        const V *in = (const V *)job->input + first;
        const uint8_t *heads = job->heads ? job->heads + first : NULL;
        V *out = (V *)job->output + first;
        int64_t i = 0;
        memcpy(&carry, &block->carry, sizeof carry);
        running = neutral;
        if (op != KILN_OP_MULTIPLY && !heads && count >= LANES) {
            running = writes
                          ? TYPED(scan_vectors)(op, in, out, block, neutral, carry, exclusive, block->partner)
                          : TYPED(scan_vectors)(op, in, NULL, block, neutral, carry, false, NULL);
            i = count - count % LANES;
        }
        for (; i < count; i++) {
            bool head = heads && heads[i];
            restarts |= head;
            carry = head ? neutral : carry;
            V before = head ? neutral : running;
            running = TYPED(combine)(op, before, in[i]);
            if (writes)
                out[i] = exclusive && head ? start : TYPED(combine)(op, carry, exclusive ? before : running);
        }
        if (writes && exclusive && block->starts_row)
            out[0] = start;
    }
    memcpy(&block->total, &running, sizeof running);
    block->restarts = restarts;
}

static void TYPED(scan_block)(const kiln_scan_job *job, kiln_scan_block *block)
{
    FOR_OPERATION(job->op, TYPED(scan_rows), job, block);
}

/* Only sums have a carry. */
INLINE void TYPED(step_down)(kiln_op op, const V *in, V *out, const V *carry, V *running, size_t count,
                             bool exclusive)
{
    /* The compiler makes no vectors of the tests for NaN. */
    for (; op != KILN_OP_ADD && op != KILN_OP_MULTIPLY && count >= LANES;
         count -= LANES, in += LANES, out += LANES, running += LANES) {
        TYPED(sums)
        before = *(TYPED(sums) *)running,
        through = TYPED(combine_lanes)(op, before, *(const TYPED(sums) *)in);
        *(TYPED(sums) *)running = through;
        *(TYPED(sums) *)out = exclusive ? before : through;
    }
    EACH (i) {
        V before = running[i], through = TYPED(combine)(op, before, in[i]);
        running[i] = through;
        V own = exclusive ? before : through;
        out[i] = op == KILN_OP_ADD ? TYPED(combine)(op, carry[i], own) : own;
    }
}

INLINE void TYPED(scan_columns)(kiln_op op, const kiln_scan_job *job, int64_t first, size_t count)
{
    const V neutral = FROM_BITS(kiln_op_neutral(op, job->dtype)),
            start = FROM_BITS(kiln_op_identity(op, job->dtype));
    const bool exclusive = job->exclusive;
    V carry[KILN_SCAN_STRIP], running[KILN_SCAN_STRIP];
    for (size_t i = 0; i < count; i++)
        carry[i] = running[i] = neutral;
    for (int64_t step = 0; step < job->extents.length; step++, first += job->extents.inner) {
        const V *in = (const V *)job->input + first;
        V *out = (V *)job->output + first;
        const uint8_t *heads = job->heads ? job->heads + first : NULL;
        for (size_t i = 0; heads && i < count; i++)
            if (heads[i])
                carry[i] = running[i] = neutral;
        for (size_t i = 0; count < (size_t)job->extents.inner && i < count;
             i += KILN_CPU_ALIGNMENT / sizeof(V)) {
            __builtin_prefetch(in + job->extents.inner + i);
            __builtin_prefetch(out + job->extents.inner + i, 1);
        }
        if (exclusive)
            TYPED(step_down)(op, in, out, carry, running, count, true);
        else
            TYPED(step_down)(op, in, out, carry, running, count, false);
        for (size_t i = 0; exclusive && (heads || step == 0) && i < count; i++)
            if (step == 0 || heads[i])
                out[i] = start;
        for (size_t i = 0; op == KILN_OP_ADD && (step + 1) % KILN_SCAN_FOLD_STEPS == 0 && i < count; i++) {
            carry[i] = TYPED(combine)(op, carry[i], running[i]);
            running[i] = neutral;
        }
    }
}

static void TYPED(scan_strip)(const kiln_scan_job *job, int64_t first, int64_t width)
{
    FOR_OPERATION(job->op, TYPED(scan_columns), job, first, (size_t)width);
}

static const kiln_combining_loops TYPED(combining) = {TYPED(scan_block), TYPED(scan_strip), TYPED(scatter)};

#undef LANES
#undef FOR_OPERATION
