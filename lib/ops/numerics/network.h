/* The medians of small windows, as a lazy network of minima and maxima. */
#ifndef KILN_OPS_NUMERICS_NETWORK_H
#define KILN_OPS_NUMERICS_NETWORK_H

#include "ops/numerics/window.h"

/* The network for this many takes about 300 operations, which still suits one kernel. */
#define KILN_MOST_NETWORK_TAPS 32

/* `cover` holds integers, f32 or f64. A window with a NaN has that as its median. */
kiln_array *kiln_median_by_network(const kiln_array *cover, const kiln_window *window);

#endif
