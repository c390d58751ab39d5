# The benchmarks. `make bench` installs the peers from PyPI into the folder PEERS, unless that has a Python
# already, and passes BENCH_FLAGS to compare.py.
bench_programs = bench/kiln-bench bench/start-kiln bench/start-cuda
bench_kiln_bench_SOURCES = bench/main.c bench/workloads.c bench/inputs.c bench/measure.c bench/serve.c \
	bench/workload.h bench/clock.h bench/fields.c bench/fields.h bench/trials.c bench/trials.h
bench_kiln_bench_LDADD = $(program_libs)
bench_start_kiln_SOURCES = bench/startup/with_kiln.c bench/startup/record.h
bench_start_kiln_LDADD = $(program_libs)
bench_start_cuda_SOURCES = bench/startup/bare_cuda.c
bench_start_cuda_LDADD = -ldl
if WITH_OPENCL_LOADER
bench_programs += bench/start-opencl
bench_start_opencl_SOURCES = bench/startup/bare_opencl.c
bench_start_opencl_LDADD = -lOpenCL
endif
noinst_PROGRAMS += $(bench_programs)

# The same workloads through libaf, and the sweep, which goes through both APIs.
noinst_PROGRAMS += bench/kiln-bench-af bench/kiln-sweep
bench_twin = bench/arrayfire/twin.c bench/arrayfire/twin.h bench/arrayfire/expression.c \
	bench/arrayfire/expression.h bench/measure.c
bench_kiln_bench_af_SOURCES = $(bench_twin) bench/arrayfire/main.c bench/arrayfire/formulas.c \
	bench/arrayfire/formulas.h bench/workloads.c bench/inputs.c bench/serve.c bench/fields.c bench/trials.c \
	bench/arrayfire/trials.c
bench_kiln_bench_af_CPPFLAGS = $(af_cppflags)
bench_kiln_bench_af_LDADD = $(af_libs) $(program_libs)
bench_kiln_sweep_SOURCES = $(bench_twin) bench/sweep.c bench/sweep.def
bench_kiln_sweep_CPPFLAGS = $(af_cppflags)
bench_kiln_sweep_LDADD = $(af_libs) $(program_libs)

# The numerical functions one by one. It links the libraries that Kiln only loads, so it is built on request.
EXTRA_PROGRAMS += bench/kiln-numerics
bench_kiln_numerics_SOURCES = bench/numerics/main.c bench/numerics/calls.h bench/numerics/native.c \
	bench/numerics/libaf.c bench/numerics/bare.c bench/numerics/bare_fft.cpp bench/numerics/bare_fft.h \
	bench/arrayfire/expression.c bench/inputs.c bench/measure.c bench/workloads.c bench/fields.c bench/trials.c
bench_kiln_numerics_CPPFLAGS = $(af_cppflags) -DKILN_POCKETFFT_HEADER='<$(POCKETFFT_HEADER)>'
bench_kiln_numerics_CXXFLAGS = $(AM_CXXFLAGS) -std=gnu++14
if X86_64
bench_kiln_numerics_CXXFLAGS += -mavx2
endif
$(bench_kiln_numerics_OBJECTS): override CXXFLAGS += -O3
bench_kiln_numerics_LDADD = $(af_libs) $(program_libs) -lopenblas
$(bench_kiln_numerics_OBJECTS): | $(plugin_LTLIBRARIES)

bench_scripts = $(wildcard $(addprefix $(srcdir)/bench/,*.py driver/*.py numerics/*.py peers/*.py))
EXTRA_DIST += $(bench_scripts) bench/requirements.txt

PEERS = $(abs_builddir)/peers

$(PEERS)/bin/python:
	python3 -m venv '$(PEERS)' && '$(PEERS)/bin/pip' install -r $(srcdir)/bench/requirements.txt || \
	{ rm -f '$@'; exit 1; }

bench: bench/kiln-bench bench/kiln-bench-af $(PEERS)/bin/python
	'$(PEERS)/bin/python' $(srcdir)/bench/compare.py --program bench/kiln-bench --json bench/results.json \
	--log bench/peers.log $(BENCH_FLAGS)

# The manual's chart and tables, from the last `make bench` or from the files named in RESULTS.
RESULTS = bench/results.json
bench-figures:
	python3 -B $(srcdir)/bench/figures.py --chart $(srcdir)/doc/performance.svg $(RESULTS)

bench-sweep: bench/kiln-sweep $(PEERS)/bin/python
	'$(PEERS)/bin/python' $(srcdir)/bench/sweep.py --program bench/kiln-sweep $(BENCH_FLAGS)

bench-numerics: bench/kiln-numerics $(PEERS)/bin/python
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE PYTHONPATH=$(srcdir)/bench '$(PEERS)/bin/python' -B -m numerics \
	--program bench/kiln-numerics $(BENCH_FLAGS)

bench-startup: $(bench_programs)
	python3 $(srcdir)/bench/startup.py --programs bench --json bench/startup.json $(BENCH_FLAGS)

CLEANFILES += bench/results.json bench/startup.json bench/peers.log bench/kiln-numerics
.PHONY: bench bench-numerics bench-figures bench-sweep bench-startup
