/* Shares registers among a routine's values by liveness, so that its blocks stay in the first-level cache. */
#include "routine.h"

#include <stdlib.h>

enum {
    /* At 512 elements an instruction's dispatch is a small part of its time, and several arrays are still
     * read closely enough together for the prefetchers. Below 128 the dispatch costs more than a slower
     * cache. */
    LONGEST_BLOCK = 512,
    SHORTEST_BLOCK = 128,
    /* A chain reads all its arrays strip by strip, so where chains do all the work a block is only a cost. */
    LONGEST_CHAINED_BLOCK = 4096
};

typedef struct life {
    uint32_t end;       /* its last reader; or the end of a section, if that one runs again without it */
    uint32_t last_read; /* the same, but taking a chain's instructions one by one */
    uint32_t next_free; /* among the dead values whose registers are of its size */
    uint32_t next_ending, first_ending; /* lists of the values by their end */
} life;

static void find_ends(const kiln_routine *routine, life *lives)
{
    for (uint32_t section = 0; section < routine->section_count; section++) {
        uint32_t start = routine->section_start[section];
        uint32_t end = routine->section_start[section + 1];
        for (uint32_t number = start; number < end; number++) {
            uint32_t chain_end = routine->instructions[number].chain_end;
            uint32_t time = chain_end ? chain_end : number;
            lives[number].end = time;
            for (int i = 0; i < KILN_INSTRUCTION_INPUTS; i++) {
                uint32_t input = routine->instructions[number].in[i];
                uint32_t needed = time;
                if (input < start && input < routine->section_start[1])
                    needed = routine->count;
                else if (input < start && section % 2 == 0)
                    needed = end;
                if (needed > lives[input].end)
                    lives[input].end = needed;
                if (needed > time || number > lives[input].last_read)
                    lives[input].last_read = needed > time ? needed : number;
            }
        }
    }
}

static bool writes_buffer(const kiln_instruction *instruction)
{
    kiln_action action = instruction->action;
    return !instruction->place.row && (action == KILN_ACTION_STORE || action == KILN_ACTION_APPLY_AT ||
                                       action == KILN_ACTION_LINK_AT || action == KILN_ACTION_PACK);
}

/* A result may be written over an input, so an input that is still needed after a write has to be copied. */
static void protect_inputs(kiln_routine *routine, const life *lives)
{
    uint32_t next_write = routine->count;
    for (uint32_t number = routine->count - 1; number > 0; number--) {
        kiln_instruction *instruction = &routine->instructions[number];
        if (writes_buffer(instruction))
            next_write = number;
        if (instruction->action == KILN_ACTION_POINT && !instruction->place.row &&
            next_write < lives[number].last_read)
            instruction->action = KILN_ACTION_LOAD;
    }
}

static bool needs_register(const kiln_instruction *instruction)
{
    switch (instruction->action) {
    case KILN_ACTION_NONE:
    case KILN_ACTION_LINK_AT:
    case KILN_ACTION_POINT:
    case KILN_ACTION_APPLY_AT:
    case KILN_ACTION_STORE:
    case KILN_ACTION_FOLD:
    case KILN_ACTION_SEARCH:
    case KILN_ACTION_FINISH_SEARCH:
        return false;
    default:
        return instruction->span != KILN_SPAN_ONE;
    }
}

typedef struct allocator {
    kiln_routine *routine;
    life *lives;
    uint32_t first_free[sizeof(uint64_t) + 1]; /* by size */
} allocator;

static void take_register(allocator *pool, uint32_t number)
{
    kiln_instruction *instructions = pool->routine->instructions;
    uint8_t size = instructions[number].size;
    uint32_t dead = pool->first_free[size];
    if (dead) {
        instructions[number].home = instructions[dead].home;
        pool->first_free[size] = pool->lives[dead].next_free;
    } else {
        instructions[number].home = pool->routine->register_bytes;
        pool->routine->register_bytes += size;
    }
    life *last = &pool->lives[pool->lives[number].end];
    pool->lives[number].next_ending = last->first_ending;
    last->first_ending = number;
}

/* Frees the registers of the values that end at `number`. */
static void free_registers(allocator *pool, uint32_t number)
{
    life *lives = pool->lives;
    for (uint32_t dead = lives[number].first_ending; dead; dead = lives[dead].next_ending) {
        uint8_t size = pool->routine->instructions[dead].size;
        lives[dead].next_free = pool->first_free[size];
        pool->first_free[size] = dead;
    }
    lives[number].first_ending = 0;
}

static bool is_all_chains(const kiln_routine *routine)
{
    for (uint32_t number = routine->section_start[1]; number < routine->count; number++) {
        const kiln_instruction *instruction = &routine->instructions[number];
        if (instruction->span == KILN_SPAN_BLOCK && !instruction->chain_end &&
            instruction->action != KILN_ACTION_NONE && instruction->action != KILN_ACTION_POINT)
            return false;
    }
    return true;
}

/* Narrow elements are quicker to work on, so it takes more of them to hide the dispatch. */
static size_t longest_block(const kiln_routine *routine)
{
    size_t widest = 1;
    for (uint32_t number = 1; number < routine->count; number++)
        if (routine->instructions[number].span == KILN_SPAN_BLOCK &&
            routine->instructions[number].size > widest)
            widest = routine->instructions[number].size;
    return widest < sizeof(float) ? LONGEST_BLOCK * sizeof(float) / widest : LONGEST_BLOCK;
}

static uint32_t choose_block(const kiln_routine *routine)
{
    size_t block = is_all_chains(routine) ? LONGEST_CHAINED_BLOCK : longest_block(routine);
    size_t fixed = kiln_routine_fixed_bytes(routine);
    while (block > SHORTEST_BLOCK && fixed + block * routine->register_bytes > KILN_STACK_SCRATCH)
        block -= block > LONGEST_BLOCK ? LONGEST_BLOCK : KILN_CPU_ALIGNMENT;
    return (uint32_t)block;
}

bool kiln_routine_assign_registers(kiln_routine *routine)
{
    life *lives = calloc(routine->count + 1, sizeof *lives);
    if (!lives)
        return false;
    find_ends(routine, lives);
    protect_inputs(routine, lives);
    allocator pool = {.routine = routine, .lives = lives};
    for (uint32_t number = 1; number < routine->count; number++) {
        /* Only an operation may take over the register of one of its inputs. */
        if (routine->instructions[number].action == KILN_ACTION_APPLY)
            free_registers(&pool, number);
        if (needs_register(&routine->instructions[number]))
            take_register(&pool, number);
        free_registers(&pool, number);
    }
    free(lives);
    routine->block = choose_block(routine);
    return true;
}
