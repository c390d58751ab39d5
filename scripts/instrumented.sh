#!/usr/bin/env bash
# instrumented.sh KIND [MAKE ARGUMENT...]: builds Kiln with a sanitizer or with line counts, in ./KIND, and runs
# the tests that suit it. `make check-address`, `check-threads`, `coverage` and `fuzz` call this.
set -eu
source=$(cd "$(dirname "$0")/.." && pwd)
kind=$1
shift
mkdir -p "$kind"
cd "$kind"

# configure COMPILER FLAGS OPTION...
configure() {
    [ -f Makefile ] || "$source/configure" --quiet CC="$1" CFLAGS="-g1 -fno-omit-frame-pointer $2" "${@:3}"
}

# Clang leaves a sanitizer's symbols for the program to define, which plugins are otherwise not allowed to do.
lenient='plugin_ldflags=-module -avoid-version -shared -Wl,-z,nodelete'
cpu_only=(--disable-opencl --disable-cuda)

# Drivers are not instrumented and leak, so sanitizers see the CPU backend. Tests ask for impossible sizes.
export ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1
export TSAN_OPTIONS='halt_on_error=1 ignore_noninstrumented_modules=1 die_after_fork=0'

case $kind in
address)
    configure gcc "-O1 -fsanitize=address,undefined -fno-sanitize-recover=all" "${cpu_only[@]}"
    make check-programs "$@"
    # Python does not free everything, so the leaks are left to the tests above.
    ASAN_OPTIONS+=:detect_leaks=0 LD_PRELOAD=$(gcc -print-file-name=libasan.so) TEST_BUILD_DIR=$PWD \
        KILN_BACKENDS=cpu KILN_CPU_TIER=interpret bash "$source/tests/python/python.sh" -m differential
    ;;
threads)
    # libgomp's synchronisation is invisible to ThreadSanitizer; libomp's is shown to it by Archer.
    OMP_TOOL_LIBRARIES=$(clang -print-resource-dir)/../../libarcher.so
    export OMP_TOOL_LIBRARIES
    configure clang "-O1 -fsanitize=thread -Wno-pass-failed" "${cpu_only[@]}"
    make "$lenient" tests/stress/threads "$@"
    KILN_CACHE_DIR=$PWD/test-cache/kiln tests/stress/threads
    ;;
coverage)
    configure gcc "-O1 --coverage -fprofile-update=atomic"
    find . -name '*.gcda' -delete
    TEST_COVERAGE=1 make check "$@" || true
    gcovr --root "$source" --filter "$source/(lib|plugins)/" --print-summary --output coverage.txt .
    ;;
fuzz)
    configure clang "-O1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -w" "${cpu_only[@]}"
    make "$lenient" run-fuzzers "$@"
    ;;
esac
