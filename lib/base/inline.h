/* For the few functions that every node or vertex passes through, whose callers give them constants. */
#ifndef KILN_BASE_INLINE_H
#define KILN_BASE_INLINE_H

#define KILN_INLINE static inline __attribute__((always_inline))

#endif
