/* For the few functions that every node or vertex passes through, whose callers give them constants. */
#ifndef KILN_BASE_INLINE_H
#define KILN_BASE_INLINE_H

#define KILN_INLINE static inline __attribute__((always_inline))

/* A step of a small loop about fills a processor's cache of decoded instructions, where each jump that is
 * taken wastes room. So the common way through these functions is marked, and lies in a straight line. */
#define KILN_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define KILN_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#endif
