# Each NAME.cl listed here is embedded in the library as kiln_source_NAME.
kernel_sources =
kernel_sources += kernels/cl/portable.cl
kernel_sources += kernels/cl/dialect_cuda.cl kernels/cl/dialect_host.cl kernels/cl/dialect_opencl.cl \
	kernels/cl/philox.cl kernels/cl/vector.cl kernels/cl/vocabulary.cl
kernel_sources += kernels/cl/maths.cl kernels/cl/maths_exp.cl kernels/cl/maths_log.cl kernels/cl/maths_sin.cl \
	kernels/cl/maths_special.cl
kernel_sources += kernels/cl/clear.cl kernels/cl/scan_tiles.cl kernels/cl/scan_walk.cl kernels/cl/scatter.cl
kernel_sources += kernels/cl/sort_chunks.cl kernels/cl/sort_keys.cl kernels/cl/sort_network.cl kernels/cl/sort_tiles.cl
