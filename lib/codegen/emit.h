/* Writing one kernel. A schedule (cpu.c or gpu.c) writes the loops, and at each level asks for the steps that
 * can be computed there, so every value lands in the outermost loop that it may.
 *
 * In the text, step s is the vector v<s>, its pointer p<s>, its accumulators a<s> (and x<s> for a search's
 * positions); axis a is at i<a> of n<a>; and `n` counts the lanes that exist. Values that do not differ
 * between lanes are vectors all the same. */
#ifndef KILN_CODEGEN_EMIT_H
#define KILN_CODEGEN_EMIT_H

#include "base/text.h"
#include "codegen/generate.h"

/* Which of a vector's lanes exist. */
typedef enum kiln_fill { KILN_FILL_ALL, KILN_FILL_SOME, KILN_FILL_EITHER } kiln_fill;

typedef struct kiln_mark {
    uint8_t depth; /* of the block that holds its variable; 0 if none does */
    bool needed;
    bool of_row; /* in a staggered kernel, an outer step that is done again for each row */
    bool saved;  /* a kept value that is in its array by now */
} kiln_mark;

typedef struct kiln_emitter {
    kiln_text *text;
    const kiln_kernel *kernel;
    bool gpu;
    kiln_dtype mask; /* the type that holds a bool */
    kiln_mark *marks;
    int depth;
    unsigned bound; /* the axes whose positions are known */
    kiln_fill fill;
    bool clear; /* no vector crosses a seldom edge, and step s moves its position by moved<s> */
    /* The depth of the block in which several vectors go abreast, or 0. There step s is the array w<s>. */
    int abreast;
    const char *pitch;       /* how far apart lanes are along their axis; NULL for 1 */
    const char *inner_guard; /* NULL, or the condition for an inner effect to happen */
    const char *outer_guard;
} kiln_emitter;

/* A short piece of source, returned by value. */
typedef struct kiln_phrase {
    char text[480];
} kiln_phrase;
kiln_phrase kiln_phrase_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* One indented line; a line that opens a block; and the end of a block, whose variables go out of scope. */
void kiln_emit_line(kiln_emitter *e, const char *format, ...) __attribute__((format(printf, 2, 3)));
void kiln_emit_open(kiln_emitter *e, const char *format, ...) __attribute__((format(printf, 2, 3)));
void kiln_emit_close(kiln_emitter *e);

/* The type that a value of `type` is held in, and the name of its vectors, as in "f32x16". */
kiln_dtype kiln_emit_held(const kiln_emitter *e, kiln_dtype type);
kiln_phrase kiln_emit_vector(const kiln_emitter *e, kiln_dtype type);

/* A vector with these bits in every lane. */
kiln_phrase kiln_emit_constant(const kiln_emitter *e, kiln_dtype type, uint64_t bits);

/* The address of a load or a store at the first lane. */
kiln_phrase kiln_emit_address(const kiln_emitter *e, int step);

/* The signature, the sizes and strides, and the pointers. Leaves the function's block open. */
void kiln_emit_head(kiln_emitter *e, int index);

/* Where vectors go abreast, opens a loop over them in which the inputs of a step have their usual names; and
 * closes it. Elsewhere these write nothing. */
enum { KILN_NO_STEP = -1 };
void kiln_emit_open_each(kiln_emitter *e, int step);
void kiln_emit_close_each(kiln_emitter *e);

/* Writes the outer steps that can be computed by now. */
void kiln_emit_outer(kiln_emitter *e);

/* Writes what can be computed by now of the inner effects of `pass`, and of what they and its reductions
 * need. Pass 0 stands for the kept loads. */
void kiln_emit_inner(kiln_emitter *e, int pass);

/* After a pass: its kept values are now in their arrays. */
void kiln_emit_end_pass(kiln_emitter *e);

/* Declares the arrays of the kept values, with room for `turns` vectors; they are indexed by `turn`. Returns
 * whether there are any. */
bool kiln_emit_kept(kiln_emitter *e, int turns);

/* fold.c: the reductions of a pass. Declaring `count` accumulators for each, of which the first `used` are
 * set; folding the current vector into accumulator `slot`, or through the queue if that is NULL; merging the
 * queue, the lanes and the team; and naming accumulator `slot` as the result. */
void kiln_fold_begin(kiln_emitter *e, int pass, int count, const char *used);
void kiln_fold_vector(kiln_emitter *e, int pass, const char *slot);
void kiln_fold_merge(kiln_emitter *e, int pass);
void kiln_fold_end(kiln_emitter *e, int pass, const char *slot);

/* Opens a loop for each of the inner axes before `end`, writing what can be computed in each; and closes
 * them. */
void kiln_emit_open_inner(kiln_emitter *e, int pass, int end);
void kiln_emit_close_inner(kiln_emitter *e, int end);

/* The variable that holds an inner axis's extent for the current outer point. */
kiln_phrase kiln_emit_extent(const kiln_emitter *e, int axis);

/* tile.c: opens the CPU's loops over a group's tiles and their rows. A row's columns are `begin` to `end`. */
void kiln_emit_open_tiles(kiln_emitter *e);

/* turn.c, for the present vector: declares the arrays of the turned steps and loads their rows; and stores
 * them. */
void kiln_emit_turn_in(kiln_emitter *e);
void kiln_emit_turn_out(kiln_emitter *e);

/* prefetch.c: the CPU's prefetches that go with the present vector of a pass. */
void kiln_emit_prefetches(kiln_emitter *e, int pass);

/* The schedules: each writes the body of the kernel. */
void kiln_emit_cpu(kiln_emitter *e);
void kiln_emit_gpu(kiln_emitter *e);

#endif
