/* A layer as the job of a plugin that reads the windows where they lie. Arrays have a layer's shapes. */
#ifndef KILN_OPS_NUMERICS_LAYER_JOB_H
#define KILN_OPS_NUMERICS_LAYER_JOB_H

#include "ops/numerics/window.h"

/* False if an array is NULL. */
bool kiln_layer_suits_plugin(const kiln_array *input, const kiln_array *outputs, const kiln_window *window);

/* Fills `outputs`, which is a stored view. */
kiln_status kiln_layer_by_plugin(const kiln_array *input, const kiln_array *weights,
                                 const kiln_window *window, const kiln_array *outputs);

/* The gradient of the weights, with the shape and type of `zeros`. */
kiln_array *kiln_layer_credit_by_plugin(const kiln_array *input, const kiln_array *zeros,
                                        const kiln_window *window, const kiln_array *gradient);

#endif
