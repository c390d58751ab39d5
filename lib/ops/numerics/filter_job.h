/* Filters of images as the job of a plugin, which pads and filters them in its threads' caches. A filter is
 * NULL for the median. */
#ifndef KILN_OPS_NUMERICS_FILTER_JOB_H
#define KILN_OPS_NUMERICS_FILTER_JOB_H

#include "ops/numerics/window.h"

/* Whether the plugin of the images' device can apply the filter, which must serve the whole batch. */
bool kiln_filter_suits_plugin(const kiln_array *images, const kiln_window *window, const kiln_array *filter);

/* Convolves at once, in the filter's type. With `across`, `filter` has one axis too, and goes down the
 * columns. */
kiln_array *kiln_filter_by_plugin(const kiln_array *images, const kiln_window *window,
                                  const kiln_array *filter, const kiln_array *across);

/* `lazy` is the same filter as a graph, which fuses with its readers. The result is that, but is left to the
 * plugin if it is evaluated alone, and the operands are stored as the plugin reads them. */
kiln_array *kiln_filter_with_shortcut(kiln_array *lazy, const kiln_array *images, const kiln_window *window,
                                      const kiln_array *filter);

/* Whether it finds medians of so many of these elements, once they are laid out as images. */
bool kiln_plugin_takes_medians(const kiln_array *array, int64_t taps);

#endif
