/* A layer on the host, whose matrix products read the windows where they lie. */
#ifndef KILN_OPS_NUMERICS_LAYER_IN_PLACE_H
#define KILN_OPS_NUMERICS_LAYER_IN_PLACE_H

#include "ops/numerics/window.h"

/* Fills `outputs`, a stored view with the shape of the layer's result. `weights` are a stored matrix with a
 * row for each filter. `*done` is false, and that is no error, if the layer does not suit this way. */
kiln_status kiln_layer_in_place(const kiln_array *input, const kiln_array *weights, const kiln_window *window,
                                const kiln_array *outputs, bool *done);

/* Sets `*result` to the gradient of the weights, (filters, channels, taps), computed in `dtype`; or to NULL,
 * and that is no error, if the layer does not suit this way. */
kiln_status kiln_layer_credit_in_place(const kiln_array *input, const kiln_array *gradient,
                                       const kiln_window *window, kiln_dtype dtype, kiln_array **result);

#endif
