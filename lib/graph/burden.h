/* Estimates of what a lazy node's graph holds, kept so that growth is noticed without a walk. */
#ifndef KILN_GRAPH_BURDEN_H
#define KILN_GRAPH_BURDEN_H

#include "base/inline.h"

#include <stdint.h>

enum {
    KILN_BURDEN_LOOPED = 1,  /* it includes a value that was assigned to a variable */
    KILN_BURDEN_WRITES = 2,  /* it includes a write that was still waiting */
    KILN_BURDEN_BORROWS = 4, /* it reads memory that is on loan */
    KILN_BURDEN_GREW = 8     /* it reads more buffers than any one of its inputs */
};

typedef struct kiln_burden {
    uint32_t nodes; /* at most, but for stored and constant leaves */
    uint32_t traits;
    /* With KILN_BURDEN_WRITES, the one write that it includes, or NULL if there may be several. It may have
     * been freed, so it is only for comparing. */
    const struct kiln_node *write;
    uint64_t oldest;   /* its thread's count of nodes when its first operation was made; 0 if unknown */
    uint64_t buffers;  /* one bit for each buffer that it reads, by its tag */
    uint64_t heaviest; /* bytes in the largest of them */
} kiln_burden;

/* A shared node's burden is read and written with no lock. A graph only ever gets lighter, so any mixture of
 * old and new fields still overstates it. */
#define KILN_BURDEN_GET(burden, field) __atomic_load_n(&(burden)->field, __ATOMIC_RELAXED)
#define KILN_BURDEN_SET(burden, field, value) __atomic_store_n(&(burden)->field, value, __ATOMIC_RELAXED)

KILN_INLINE kiln_burden kiln_burden_read(const kiln_burden *shared)
{
    return (kiln_burden){KILN_BURDEN_GET(shared, nodes),   KILN_BURDEN_GET(shared, traits),
                         KILN_BURDEN_GET(shared, write),   KILN_BURDEN_GET(shared, oldest),
                         KILN_BURDEN_GET(shared, buffers), KILN_BURDEN_GET(shared, heaviest)};
}

KILN_INLINE void kiln_burden_write(kiln_burden *shared, kiln_burden burden)
{
    KILN_BURDEN_SET(shared, nodes, burden.nodes);
    KILN_BURDEN_SET(shared, traits, burden.traits);
    KILN_BURDEN_SET(shared, write, burden.write);
    KILN_BURDEN_SET(shared, oldest, burden.oldest);
    KILN_BURDEN_SET(shared, buffers, burden.buffers);
    KILN_BURDEN_SET(shared, heaviest, burden.heaviest);
}

#endif
