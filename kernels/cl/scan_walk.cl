/* Scans in which a work-item walks along the axis alone: every scan on a CPU, and on a GPU those whose axis is
 * not the last, so that neighbouring work-items read neighbouring elements.
 *
 * The array is (outer, length, inner), and the axis is cut into chunks. With several chunks, the kernel first
 * runs to write each chunk's total; those are scanned, and it runs again to start each chunk from the total
 * before it.
 *
 * THREADS  work-items in a group
 * COLUMNS  neighbouring positions of the inner axis that one work-item carries
 * BATCH    steps whose loads are issued together
 * KEYED    whether `heads` marks where the scan starts afresh
 * NEUTRAL  the bits of the value that changes nothing under combine
 * FOLD     0, or after how many steps the running total is set aside, which keeps a long float sum accurate */

typedef struct {
    V carry, running;
    u8 restarted;
} walker;

/* Takes one element, and returns what the scan holds at its position. */
FUNCTION V take_step(walker *state, V value, bool head, bool exclusive)
{
    if (head) {
        state->carry = state->running = FROM_BITS(UK(NEUTRAL));
        state->restarted = 1;
    }
    V before = head ? IDENTITY : combine(state->carry, state->running);
    state->running = combine(state->running, value);
    return exclusive ? before : combine(state->carry, state->running);
}

/* The same for consecutive elements with no head, in loops that test nothing. */
FUNCTION void take_run(walker *state, GLOBAL const V *input, GLOBAL V *output, i64 count, bool exclusive, bool writes)
{
    walker own = *state;
    if (!writes)
        for (i64 i = 0; i < count; i++)
            take_step(&own, input[i], false, false);
    else if (exclusive)
        for (i64 i = 0; i < count; i++)
            output[i] = take_step(&own, input[i], false, true);
    else
        for (i64 i = 0; i < count; i++)
            output[i] = take_step(&own, input[i], false, false);
    *state = own;
}

KERNEL(THREADS, 1)
scan_walk(GLOBAL const V *input, i64 input_offset, GLOBAL V *output, GLOBAL const u8 *heads, i64 heads_offset,
          GLOBAL V *totals, GLOBAL u8 *total_heads, i64 outer, i64 length, i64 inner, i64 chunk_length,
          i64 exclusive, i64 only_totals)
{
    i64 strips = (inner + COLUMNS - 1) / COLUMNS, chunks = (length + chunk_length - 1) / chunk_length;
    i64 item = (i64)group_id() * THREADS + local_id();
    if (item >= outer * chunks * strips)
        return;
    i64 column = item % strips * COLUMNS, part = item / strips, chunk = part % chunks;
    i64 steps = LESSER(chunk_length, length - chunk * chunk_length);
    i64 at = (part / chunks * length + chunk * chunk_length) * inner + column;
    int width = COLUMNS == 1 ? 1 : (int)LESSER(COLUMNS, inner - column);
    input += input_offset;
    heads += KEYED ? heads_offset : 0;

    walker state[COLUMNS];
    for (int c = 0; c < width; c++) {
        state[c].running = FROM_BITS(UK(NEUTRAL));
        state[c].carry = chunk == 0 || only_totals ? state[c].running : totals[(part - 1) * inner + column + c];
        state[c].restarted = 0;
    }
    for (i64 step = 0; step < steps; step += BATCH, at += BATCH * inner) {
        for (int c = 0; c < width; c++) {
            V loaded[BATCH];
            UNROLLED for (int b = 0; b < BATCH; b++)
                loaded[b] = step + b < steps ? input[at + b * inner + c] : K(0);
            UNROLLED for (int b = 0; b < BATCH; b++) {
                if (step + b >= steps)
                    continue;
                bool head = (chunk == 0 && step + b == 0) || (KEYED && heads[at + b * inner + c]);
                V result = take_step(&state[c], loaded[b], head, exclusive != 0);
                if (!only_totals)
                    output[at + b * inner + c] = result;
            }
        }
        if (COLUMNS == 1 && BATCH == 1 && !KEYED && inner == 1) {
            i64 count = (FOLD ? LESSER(steps, step + FOLD) : steps) - step - 1;
            take_run(&state[0], input + at + 1, output + at + 1, count, exclusive != 0, !only_totals);
            step += count;
            at += count;
        }
#if FOLD
        if ((step + BATCH) % FOLD == 0)
            for (int c = 0; c < width; c++) {
                state[c].carry = combine(state[c].carry, state[c].running);
                state[c].running = FROM_BITS(UK(NEUTRAL));
            }
#endif
    }
    if (only_totals)
        for (int c = 0; c < width; c++) {
            totals[part * inner + column + c] = combine(state[c].carry, state[c].running);
            if (KEYED)
                total_heads[part * inner + column + c] = state[c].restarted;
        }
}
