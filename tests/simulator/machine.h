/* What the simulated CUDA driver and the kernels that it runs know of each other. This is also compiled into
 * each kernel, so it includes nothing. */
#ifndef KILN_TESTS_SIMULATOR_MACHINE_H
#define KILN_TESTS_SIMULATOR_MACHINE_H

enum { SIMULATED_WARP = 32, SIMULATED_MAX_BLOCK = 1024 };

typedef struct simulated_index {
    unsigned x, y, z;
} simulated_index;

/* The running thread's view of the GPU. */
typedef struct simulated_machine {
    simulated_index thread, block, block_size, grid_size;
    /* Waits for the block, and returns how many of its threads passed a true `vote`. */
    int (*meet_block)(int vote);
    /* Waits for the lanes in `*lanes`, and returns the word of each. Those that have ended are taken out. */
    const unsigned long long *(*meet_warp)(unsigned *lanes, unsigned long long word);
    /* Lets other blocks run. */
    void (*yield)(void);
    /* Ends the launch with a CUDA error. */
    void (*trap)(unsigned error, const char *cause);
    /* The module's shared memory, which its `prepare` fills in. */
    void *shared;
    unsigned long shared_bytes;
} simulated_machine;

/* A module exports one of these for each kernel, as simulated_kernel_NAME. */
typedef struct simulated_kernel {
    void (*run)(void **arguments);
    void (*prepare)(simulated_machine *machine);
    const unsigned *argument_bytes; /* ends with 0 */
    unsigned max_block;             /* from __launch_bounds__ */
} simulated_kernel;

/* What the simulated NVRTC calls a cubin, or PTX: this, then a shared object for the host. */
typedef struct simulated_image {
    char magic[8];
    int architecture, is_ptx, compiler_version;
    unsigned bytes;
} simulated_image;

#define SIMULATED_MAGIC "notcuda"

#endif
