/* Runs a launch on the calling thread, with a fiber for each thread of a block. A warp runs alone until it
 * reaches a barrier, every other block runs backwards, and the last block starts first, so that a missing
 * barrier or a presumed order shows.
 *
 * Blocks run one at a time until one touches volatile memory, which is how they talk. That ends its turn.
 * Several are then resident, and take turns in a seeded random order, so that they find each other's work
 * half done. */
#include "simulator.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

/* Kernels are compiled without optimisation, so each temporary has a place. Only touched pages cost. The odd
 * size spreads the stacks over the cache's sets. */
#define STACK_BYTES (((size_t)512 << 10) + 320)

enum {
    /* More than a look-back reads at once. */
    MOST_RESIDENT = 12,
    MOST_FIBERS = MOST_RESIDENT * 384,
    /* Turns in which no block ends. Past this they are waiting for one that is not resident. */
    MOST_IDLE_TURNS = 20000
};

typedef enum fiber_state { READY, YIELDED, AT_WARP, AT_BLOCK, ENDED } fiber_state;

/* For __builtin_setjmp, which unlike swapcontext makes no system call. */
typedef void *resume_point[5];

typedef struct fiber {
    resume_point resume;
    fiber_state state;
    unsigned lanes;          /* whom it waits for */
    unsigned long long word; /* what it offers them, or its vote */
} fiber;

typedef struct block {
    unsigned number;
    fiber *fibers;
    void *shared; /* its shared memory, while it is not running */
} block;

static fiber all_fibers[MOST_FIBERS], *fibers; /* and the running block's */
static unsigned fibers_made;
static resume_point scheduler;
static unsigned long long exchanged[SIMULATED_WARP];
static int votes;

static simulated_machine machine;
static const simulated_kernel *running_kernel;
static void **running_arguments;
static kiln_cuda_result failure;

/* These return with other registers than their code suggests, so callers must not look inside them. */
__attribute__((noipa, noreturn)) static void jump(resume_point to)
{
    __builtin_longjmp(to, 1);
}

__attribute__((noipa)) static void transfer(resume_point from, resume_point to)
{
    if (!__builtin_setjmp(from))
        jump(to);
}

static fiber *pause_in(fiber_state state, unsigned lanes, unsigned long long word)
{
    fiber *self = &fibers[machine.thread.x];
    self->state = state;
    self->lanes = lanes;
    self->word = word;
    transfer(self->resume, scheduler);
    return self;
}

static void run_fiber(void)
{
    for (;;) {
        pause_in(ENDED, 0, 0);
        running_kernel->run(running_arguments);
    }
}

static int meet_block(int vote)
{
    pause_in(AT_BLOCK, 0, vote != 0);
    return votes;
}

static void yield(void)
{
    pause_in(YIELDED, 0, 0);
}

/* The fiber is never resumed: the device is lost. */
static void trap(unsigned error, const char *cause)
{
    failure = simulated_complaint(error, cause);
    pause_in(ENDED, 0, 0);
}

static const unsigned long long *meet_warp(unsigned *lanes, unsigned long long word)
{
    if (!(*lanes >> machine.thread.x % SIMULATED_WARP & 1))
        trap(KILN_CUDA_ERROR_LAUNCH_FAILED, "a lane is missing from its own mask");
    *lanes = pause_in(AT_WARP, *lanes, word)->lanes;
    return exchanged;
}

__attribute__((noipa)) static void start_fiber(void *stack)
{
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    makecontext(&context, run_fiber, 0);
    if (!__builtin_setjmp(scheduler))
        setcontext(&context);
}

static bool make_fibers(unsigned count)
{
    static char *stacks = MAP_FAILED;
    if (stacks == MAP_FAILED)
        stacks = mmap(NULL, MOST_FIBERS * STACK_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    for (; stacks != MAP_FAILED && fibers_made < count; fibers_made++) {
        fibers = all_fibers;
        machine.thread.x = fibers_made;
        start_fiber(stacks + fibers_made * STACK_BYTES);
    }
    return stacks != MAP_FAILED;
}

/* Lets go the lanes that wait with `leader`, if all that it waits for and that have not ended are there. */
static bool release_lanes(fiber *warp, unsigned width, const fiber *leader)
{
    unsigned present = 0;
    for (unsigned lane = 0; lane < width; lane++) {
        if (!(leader->lanes >> lane & 1) || warp[lane].state == ENDED)
            continue;
        if (warp[lane].state != AT_WARP || warp[lane].lanes != leader->lanes)
            return false;
        present |= 1U << lane;
    }
    for (unsigned lane = 0; lane < width; lane++) {
        if (present >> lane & 1) {
            exchanged[lane] = warp[lane].word;
            warp[lane].lanes = present;
            warp[lane].state = READY;
        }
    }
    return true;
}

static unsigned in_turn(unsigned step, unsigned count)
{
    return machine.block.x % 2 ? count - 1 - step : step;
}

/* Until each of its lanes has ended, has yielded or waits for one that has, or is at the block's barrier. */
static void run_warp(unsigned first, unsigned width)
{
    fiber *warp = &fibers[first];
    for (bool waiting = true; waiting && !failure;) {
        for (unsigned step = 0; step < width && !failure; step++) {
            machine.thread.x = first + in_turn(step, width);
            if (fibers[machine.thread.x].state == READY)
                transfer(scheduler, fibers[machine.thread.x].resume);
        }
        bool released = waiting = false, yielded = false;
        for (unsigned lane = 0; lane < width; lane++) {
            yielded |= warp[lane].state == YIELDED;
            if (warp[lane].state == AT_WARP) {
                waiting = true;
                released |= release_lanes(warp, width, &warp[lane]);
            }
        }
        if (yielded && !released)
            return;
        if (waiting && !released && !failure)
            failure =
                simulated_complaint(KILN_CUDA_ERROR_LAUNCH_FAILED, "lanes wait for one that never comes");
    }
}

static unsigned count_in(fiber_state state)
{
    unsigned count = 0;
    for (unsigned i = 0; i < machine.block_size.x; i++)
        count += fibers[i].state == state;
    return count;
}

/* Readies the fibers that are in `state`, and returns the sum of their words. */
static int wake(fiber_state state)
{
    int sum = 0;
    for (unsigned i = 0; i < machine.block_size.x; i++) {
        if (fibers[i].state == state) {
            sum += (int)fibers[i].word;
            fibers[i].state = READY;
        }
    }
    return sum;
}

/* Runs the block until it has ended, which is what this returns, or some of its threads have yielded. */
static bool take_turn(void)
{
    unsigned threads = machine.block_size.x, warps = (threads + SIMULATED_WARP - 1) / SIMULATED_WARP;
    while (!failure) {
        for (unsigned step = 0; step < warps; step++) {
            unsigned first = in_turn(step, warps) * SIMULATED_WARP;
            run_warp(first, threads - first < SIMULATED_WARP ? threads - first : SIMULATED_WARP);
        }
        if (count_in(YIELDED) > 0)
            return false;
        if (count_in(AT_BLOCK) == 0)
            break;
        votes = wake(AT_BLOCK);
    }
    return true;
}

/* Gives a turn to a resident block, or to one that starts, and returns whether it has ended. */
static bool run_block(block *running, bool starting)
{
    unsigned threads = machine.block_size.x;
    if (!make_fibers((unsigned)(running->fibers - all_fibers) + threads) ||
        (!running->shared && !(running->shared = malloc(machine.shared_bytes + 1))))
        failure = KILN_CUDA_ERROR_OUT_OF_MEMORY;
    if (failure)
        return true;
    fibers = running->fibers;
    machine.block.x = running->number;
    if (!starting)
        memcpy(machine.shared, running->shared, machine.shared_bytes);
    wake(starting ? ENDED : YIELDED);
    bool ended = take_turn();
    if (!ended)
        memcpy(running->shared, machine.shared, machine.shared_bytes);
    return ended;
}

/* `places` has the resident blocks first. */
static void run_grid(block *places, unsigned room)
{
    unsigned short seed[3] = {0};
    unsigned unstarted = machine.grid_size.x, resident = 0;
    for (int idle = 0; unstarted + resident > 0 && !failure; idle++) {
        bool starting = resident == 0 || (unstarted > 0 && resident < room);
        block *chosen = &places[starting ? resident++ : (unsigned)nrand48(seed) % resident];
        if (starting)
            chosen->number = --unstarted;
        if (run_block(chosen, starting)) {
            block ended = *chosen;
            *chosen = places[--resident];
            places[resident] = ended;
            idle = 0;
        } else if (idle > MOST_IDLE_TURNS) {
            failure =
                simulated_complaint(KILN_CUDA_ERROR_LAUNCH_FAILED, "blocks wait for one that never starts");
        }
    }
}

kiln_cuda_result simulated_run(const simulated_kernel *kernel, unsigned blocks, unsigned threads,
                               void **arguments)
{
    machine = (simulated_machine){.block_size = {threads, 1, 1},
                                  .grid_size = {blocks, 1, 1},
                                  .meet_block = meet_block,
                                  .meet_warp = meet_warp,
                                  .yield = yield,
                                  .trap = trap};
    running_kernel = kernel;
    running_arguments = arguments;
    kernel->prepare(&machine);
    block places[MOST_RESIDENT] = {{.fibers = all_fibers}};
    unsigned room = 1;
    for (; room < MOST_RESIDENT && (room + 1) * threads <= MOST_FIBERS; room++)
        places[room] = (block){.fibers = all_fibers + (size_t)room * threads};
    run_grid(places, room);
    for (unsigned i = 0; i < room; i++)
        free(places[i].shared);
    return failure;
}
