/* The text of the steps that have a place: positions, loads and stores. */
#include "codegen/step.h"

#include <inttypes.h>
#include <string.h>

static kiln_phrase literal_of(const kiln_step *step)
{
    return step->literal ? kiln_phrase_of(" + %" PRId64, (int64_t)step->literal) : (kiln_phrase){""};
}

kiln_phrase kiln_step_origin(const kiln_step *step)
{
    if (step->kind == KILN_STEP_CHECK)
        return literal_of(step);
    return step->word ? kiln_phrase_of(" + (i64)WORD(%d)", step->word) : (kiln_phrase){""};
}

/* The rest of a place: " + (...) + literal", or less. The positions times strides are in parentheses so that
 * a GPU adds them up in 32 bits, and the literal comes last so that neighbours share a register. */
static kiln_phrase displacement(const kiln_emitter *e, const kiln_step *step)
{
    kiln_phrase sum = {""};
    for (int a = 0; a < e->kernel->axes; a++) {
        const char *plus = sum.text[0] ? " + " : "";
        if (step->stride[a] == KILN_STRIDE_UNIT)
            sum = kiln_phrase_of("%s%si%d", sum.text, plus, a);
        else if (step->stride[a] != KILN_STRIDE_NONE)
            sum = kiln_phrase_of("%s%si%d * s%d", sum.text, plus, a, step->stride[a]);
    }
    return sum.text[0] ? kiln_phrase_of(" + (%s)%s", sum.text, literal_of(step).text) : literal_of(step);
}

static int lane_stride(const kiln_emitter *e, const kiln_step *step)
{
    return step->stride[kiln_kernel_lane_axis(e->kernel)];
}

/* How far apart the step's lanes are. */
static kiln_phrase spacing(const kiln_emitter *e, const kiln_step *step)
{
    int stride = lane_stride(e, step);
    if (stride == KILN_STRIDE_NONE)
        return (kiln_phrase){"0"};
    if (step->near)
        return kiln_phrase_of("%d", step->near);
    if (stride == KILN_STRIDE_UNIT)
        return kiln_phrase_of("%s", e->pitch ? e->pitch : "1");
    return e->pitch ? kiln_phrase_of("s%d * %s", stride, e->pitch) : kiln_phrase_of("s%d", stride);
}

kiln_phrase kiln_emit_address(const kiln_emitter *e, int s)
{
    const kiln_step *step = &e->kernel->steps[s];
    kiln_phrase address = kiln_phrase_of("p%d%s", s, displacement(e, step).text);
    for (int i = 0; i < step->inputs && step->kind == KILN_STEP_LOAD; i++)
        if (!e->kernel->steps[step->in[i]].varying)
            address = kiln_phrase_of("%s + LANE(%s, v%d, 0)", address.text, kiln_step_type(e, step->in[i]),
                                     step->in[i]);
    return address;
}

kiln_phrase kiln_step_first_position(const kiln_emitter *e, const kiln_step *step)
{
    return kiln_phrase_of("0%s%s", kiln_step_origin(step).text, displacement(e, step).text);
}

/* An edge leaves alone the positions within its axis, and scalars tell soonest that all of a vector's are.
 * Returns the start of a conditional expression for that case, or "". */
static kiln_phrase clear_of_edge(const kiln_emitter *e, const kiln_step *load, const char *vector,
                                 const char *address)
{
    const kiln_step *steps = e->kernel->steps, *edge = &steps[load->in[0]];
    for (int i = 1; i < load->inputs; i++)
        edge = steps[load->in[i]].varying ? &steps[load->in[i]] : edge;
    if (!kiln_kind_is_edge(edge->kind, edge->op) || steps[edge->in[0]].kind != KILN_STEP_POSITION ||
        e->fill != KILN_FILL_ALL)
        return (kiln_phrase){""};
    kiln_phrase first = kiln_step_first_position(e, &steps[edge->in[0]]);
    return kiln_phrase_of("ALL_WITHIN(%s, LANE(INDEX, v%d, 0)) ? load_%s(%s + (%s)) : ", first.text,
                          edge->in[1], vector, address, first.text);
}

/* A load through positions that differ between lanes, or "" if it has none. */
static kiln_phrase gather(const kiln_emitter *e, int s, const char *vector, const char *address)
{
    const kiln_step *step = &e->kernel->steps[s];
    kiln_phrase at = {""};
    int last = 0;
    bool steady = lane_stride(e, step) == KILN_STRIDE_NONE, clamped = false;
    for (int i = 0; i < step->inputs; i++)
        if (e->kernel->steps[step->in[i]].varying) {
            const kiln_step *index = &e->kernel->steps[step->in[i]];
            steady &= index->steady && !at.text[0];
            clamped = steady && index->op == KILN_OP_CLAMP &&
                      e->kernel->steps[index->in[0]].kind == KILN_STEP_POSITION;
            at = kiln_phrase_of("%s%sv%d", at.text, at.text[0] ? " + " : "", step->in[i]);
            last = step->in[i];
        }
    if (!at.text[0])
        return at;
    const kiln_step *edge = &e->kernel->steps[last];
    if (e->clear && steady && edge->seldom)
        return kiln_phrase_of("load_%s(%s + moved%d + (%s))", vector, address, last,
                              kiln_step_first_position(e, &e->kernel->steps[edge->in[0]]).text);
    const char *way = clamped ? "_clamped" : steady || e->fill != KILN_FILL_ALL ? "_loop" : "";
    kiln_phrase by_lane = kiln_phrase_of("gather%s_%s(%s, %s, %s, %s)", e->gpu ? "" : way, vector, address,
                                         spacing(e, step).text, at.text, kiln_step_lanes(e, step));
    /* The steps after a reduction are written once, for whole vectors too. */
    if (!e->gpu && !steady && e->fill == KILN_FILL_EITHER && e->kernel->passes > 0)
        return kiln_phrase_of("n == LANES ? gather_%s(%s, %s, %s, LANES) : %s", vector, address,
                              spacing(e, step).text, at.text, by_lane.text);
    if (e->gpu || !steady || e->fill == KILN_FILL_SOME)
        return by_lane;
    return kiln_phrase_of("%s%sIS_RUN(INDEX, %s) ? load_%s(%s + LANE(INDEX, %s, 0)) : %s",
                          clear_of_edge(e, step, vector, address).text,
                          e->fill == KILN_FILL_EITHER ? "n == LANES && " : "", at.text, vector, address,
                          at.text, by_lane.text);
}

/* The call that loads or stores a vector along the lanes' axis. `value` is "" for a load, or ", v". */
static kiln_phrase transfer(const kiln_emitter *e, const kiln_step *step, const char *vector,
                            const char *address, const char *value)
{
    const char *verb = step->kind == KILN_STEP_LOAD ? "load" : "store";
    kiln_phrase apart = spacing(e, step), all;
    if (step->near)
        all = kiln_phrase_of("%s_near_%s(%s, %s%s)", verb, vector, address, apart.text, value);
    else if (lane_stride(e, step) != KILN_STRIDE_UNIT || e->pitch)
        all = kiln_phrase_of("%s_apart_%s(%s, %s%s)", verb, vector, address, apart.text, value);
    else if (step->shift)
        all = kiln_phrase_of("load_shifted_%s(%s, %d)", vector, address, step->shift);
    else if (step->kind == KILN_STEP_STORE && !e->gpu)
        all = kiln_phrase_of("stream_%s(%s, streaming%s)", vector, address, value);
    else
        all = kiln_phrase_of("%s%s_%s(%s%s)", verb, step->aligned ? "_aligned" : "", vector, address, value);
    kiln_phrase some = kiln_phrase_of("%s_some_%s(%s, %s, n%s)", verb, vector, address, apart.text, value);
    if (e->fill == KILN_FILL_EITHER)
        return kiln_phrase_of("n == LANES ? %s : %s", all.text, some.text);
    return e->fill == KILN_FILL_ALL ? all : some;
}

/* Addresses get a line of their own, which keeps every phrase short. */
static kiln_phrase name_address(kiln_emitter *e, int s)
{
    const kiln_step *step = &e->kernel->steps[s];
    kiln_emit_line(e, "GLOBAL %s%s *q%d = %s;", step->kind == KILN_STEP_LOAD ? "const " : "",
                   kiln_dtypes[kiln_step_in_memory(step)].name, s, kiln_emit_address(e, s).text);
    return kiln_phrase_of("q%d", s);
}

kiln_phrase kiln_step_load(kiln_emitter *e, int s)
{
    const kiln_step *step = &e->kernel->steps[s];
    kiln_dtype type = kiln_step_in_memory(step);
    kiln_phrase vector = kiln_emit_vector(e, type), address = name_address(e, s);
    kiln_phrase value = gather(e, s, vector.text, address.text);
    if (!step->varying)
        value = kiln_phrase_of("SPLAT(%s, *%s)", kiln_dtypes[type].name, address.text);
    else if (!value.text[0])
        value = transfer(e, step, vector.text, address.text, "");
    return step->type == KILN_BOOL ? kiln_phrase_of("TO_TRUTH(%s)", value.text) : value;
}

bool kiln_step_widens_load(const kiln_emitter *e, const kiln_step *step)
{
    const kiln_step *load = &e->kernel->steps[step->in[0]];
    return step->kind == KILN_STEP_CONVERT && load->kind == KILN_STEP_LOAD && load->near > 1 &&
           !load->inputs && !load->turned && !load->kept && e->fill == KILN_FILL_ALL &&
           kiln_dtypes[load->type].size < 4 && kiln_dtypes[step->type].size == kiln_dtypes[e->mask].size;
}

kiln_phrase kiln_step_load_widened(const kiln_emitter *e, int s)
{
    const kiln_step *load = &e->kernel->steps[s];
    return kiln_phrase_of("load_near_widened_%s(%s, %d)", kiln_emit_vector(e, load->type).text,
                          kiln_emit_address(e, s).text, load->near);
}

static kiln_phrase stored_value(const kiln_step *step)
{
    return kiln_phrase_of(step->type == KILN_BOOL ? "TO_BYTES(v%d)" : "v%d", step->in[0]);
}

static kiln_phrase guard_of(const kiln_emitter *e, const kiln_step *step)
{
    const char *guard = step->inner ? e->inner_guard : e->outer_guard;
    return guard ? kiln_phrase_of("if (%s) ", guard) : (kiln_phrase){""};
}

int kiln_step_channels(const kiln_emitter *e, const kiln_step *step, int *stores)
{
    int found = 0, count = step->kind == KILN_STEP_STORE && e->fill == KILN_FILL_ALL ? step->near : 0;
    if (count < 2 || count > KILN_MAX_CHANNELS || step->literal >= (uint64_t)count)
        return 0;
    for (int s = 0; s < e->kernel->step_count; s++) {
        const kiln_step *other = &e->kernel->steps[s];
        if (other->kind == KILN_STEP_STORE && other->buffer == step->buffer && other->word == step->word &&
            other->literal < (uint64_t)count && other->pass == step->pass && other->inner == step->inner &&
            memcmp(other->stride, step->stride, sizeof step->stride) == 0) {
            stores[other->literal] = s;
            found |= 1 << other->literal;
        }
    }
    return found == (1 << count) - 1 ? count : 0;
}

/* The last of the stores does the work of all. */
static void store_channels(kiln_emitter *e, int s, const int *stores, int count)
{
    const kiln_step *steps = e->kernel->steps;
    kiln_phrase vector = kiln_emit_vector(e, kiln_step_in_memory(&steps[s])), values = {""};
    for (int i = 0; i < count; i++) {
        if (stores[i] > s)
            return;
        values = kiln_phrase_of("%s%s%s", values.text, i ? ", " : "", stored_value(&steps[stores[i]]).text);
    }
    kiln_emit_line(e, "const %s channels%d[] = {%s};", vector.text, s, values.text);
    kiln_emit_line(e, "%sstore_channels_%s(%s, streaming, channels%d, %d);", guard_of(e, &steps[s]).text,
                   vector.text, kiln_emit_address(e, stores[0]).text, s, count);
}

void kiln_step_store(kiln_emitter *e, int s)
{
    const kiln_step *step = &e->kernel->steps[s];
    kiln_dtype type = kiln_step_in_memory(step);
    int stores[KILN_MAX_CHANNELS] = {0}, channels = kiln_step_channels(e, step, stores);
    if (channels) {
        store_channels(e, s, stores, channels);
        return;
    }
    kiln_phrase address = name_address(e, s), value = stored_value(step), statement;
    if (lane_stride(e, step) == KILN_STRIDE_NONE)
        statement = kiln_phrase_of("*%s = LANE(%s, %s, 0)", address.text, kiln_dtypes[type].name, value.text);
    else
        statement = transfer(e, step, kiln_emit_vector(e, type).text, address.text,
                             kiln_phrase_of(", %s", value.text).text);
    kiln_emit_line(e, "%s%s;", guard_of(e, step).text, statement.text);
}

/* On a GPU each thread first learns how many lanes the threads before it, and the whole team, have chosen. */
void kiln_step_pack(kiln_emitter *e, int s)
{
    enum { PACK_VECTORS_AHEAD = 32 }; /* a CPU does not foresee stores that fill only part of a vector */
    const kiln_step *step = &e->kernel->steps[s];
    kiln_phrase vector = kiln_emit_vector(e, kiln_step_in_memory(step)),
                truth = kiln_emit_vector(e, KILN_BOOL);
    kiln_emit_line(e, "const %s chosen = v%d%s;", truth.text, step->in[1],
                   e->fill == KILN_FILL_ALL ? "" : " & FIRST_LANES(n)");
    if (!e->gpu) {
        kiln_emit_line(e, "PREFETCH(p%d + cursor + %d * LANES);", s, PACK_VECTORS_AHEAD);
        kiln_emit_line(e, "cursor += pack_%s(p%d + cursor, limit - cursor, chosen, %s);", vector.text, s,
                       stored_value(step).text);
        return;
    }
    kiln_emit_line(e, "i32 before = 0, total = 0;");
    kiln_emit_line(e, "UNROLLED for (i32 i = 0; i < LANES; i++) total -= LANE(MASK, chosen, i);");
    kiln_emit_open(e, "EXCHANGES for (i32 distance = 1; distance < %d; distance *= 2)", e->kernel->team);
    kiln_emit_line(
        e, "const i32 other = LANE(MASK, exchange_%s(SPLAT(MASK, total), distance, 1, scratch, %d), 0);",
        truth.text, e->kernel->group_size);
    kiln_emit_line(e, "before += member & distance ? other : 0;");
    kiln_emit_line(e, "total += other;");
    kiln_emit_close(e);
    kiln_emit_line(e, "%spack_%s(p%d + cursor + before, chosen, %s);", guard_of(e, step).text, vector.text, s,
                   stored_value(step).text);
    kiln_emit_line(e, "cursor += total;");
}

kiln_phrase kiln_step_position(const kiln_emitter *e, int s)
{
    const kiln_step *step = &e->kernel->steps[s];
    const char *type = kiln_step_type(e, s);
    kiln_phrase first = kiln_phrase_of("SPLAT(%s, %s)", type, kiln_step_first_position(e, step).text);
    if (!step->varying)
        return first;
    return kiln_phrase_of("%s + RAMP(%s) * SPLAT(%s, %s)", first.text, type, type, spacing(e, step).text);
}
