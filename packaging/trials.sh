#!/bin/bash
# trials.sh NAME [VARIABLE=VALUE ...]: one step of scripts/clean-root.sh, inside a root that is thrown away.
set -euo pipefail
[ -d /exchange/kiln.git ] || { echo "trials.sh is for scripts/clean-root.sh to run" >&2 && exit 2; }

# Of the library and the three plugins, stripped.
SIZE_LIMIT=5000000

fail() {
    echo "trial: $*" >&2
    exit 1
}

apt_get() {
    DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o Dpkg::Use-Pty=0 --no-install-recommends "$@" >/dev/null
}

# Every path outside the folders that apt and the trials themselves write to.
list_files() {
    find /etc /opt /usr | sort
}

expect_files() {
    list_files | diff "$1" - || fail "those paths were left behind"
}

build_program() {
    # shellcheck disable=SC2046
    cc /exchange/program.c $(pkg-config --cflags --libs kiln) -o /tmp/program
}

# The sum of the squares of 0 to 999 is 999 * 1000 * 1999 / 6. Nothing else may be printed, warnings included.
expect_backend() {
    local printed
    printed=$(/tmp/program 2>&1) || fail "the program failed: $printed"
    [ "$printed" = "332833500 on $1" ] || fail "the program should run on $1, and printed: $printed"
    echo "trial: $printed"
    printed=$(kiln check 2>&1) || fail "kiln check failed: $printed"
    [[ $printed = "Checking $1:"* ]] || fail "kiln check printed: $printed"
}

# try_build BACKEND MAKE-ARGUMENT...: installs a build in /usr/local, uses it and uninstalls it.
try_build() {
    make -s "${@:2}" install >/dev/null
    ldconfig
    build_program
    expect_backend "$1"
    make -s "${@:2}" uninstall >/dev/null
    ldconfig
    ! find /usr/local -iname '*kiln*' -o -type f | grep . || fail "uninstall left those paths"
}

# The checkout, at the commit under test.
enter_clone() {
    [ -d "$1" ] || git clone --quiet file:///exchange/kiln.git "$1"
    cd "$1"
    git fetch --quiet origin HEAD
    git checkout --quiet FETCH_HEAD
}

trial_demo() {
    apt_get install git
    enter_clone /root/kiln
    ./bootstrap demo "$@"
}

trial_check() {
    enter_clone /root/kiln
    ./bootstrap check "$@"
}

trial_clone() {
    enter_clone /root/kiln
    try_build opencl -C build -j "$(nproc)" "$@"
}

trial_dist() {
    enter_clone /root/kiln
    make -s -C build dist
    cp build/kiln-*.tar.gz /exchange/kiln.tar.gz
}

trial_distcheck() {
    enter_clone /root/kiln
    make -C build -j "$(nproc)" "$@" distcheck
}

trial_tarball() {
    apt_get install gcc libc6-dev make pkgconf libffi-dev libxxhash-dev opencl-c-headers
    ! command -v autoconf automake || fail "this root has Autotools"
    tar -xf /exchange/kiln.tar.gz -C /root
    cd /root/kiln-*
    ./configure | tail -n 14
    try_build cpu -j "$(nproc)" "$@"
}

trial_packages() {
    mkdir -p /root/packages
    rm -f /root/packages/kiln[-_]* /root/packages/libkiln* /exchange/*.deb
    enter_clone /root/packages/kiln
    apt_get install lintian
    apt_get build-dep ./
    dpkg-buildpackage --no-sign
    cp ../*.deb /exchange
    lintian --allow-root --fail-on error ../kiln_*.changes
    local size
    size=$(find debian/{libkiln0,kiln-plugin-*}/usr/lib -type f -exec cat {} + | wc -c)
    echo "trial: the library and the three plugins take $size bytes"
    [ "$size" -lt $SIZE_LIMIT ] || fail "that is over the limit of $SIZE_LIMIT"
}

try_arrayfire() {
    cat >/tmp/af.c <<'END'
#include <arrayfire.h>

int main(void)
{
    af_array sevens = 0;
    double sum = 0, imaginary = 0;
    return af_constant(&sevens, 7, 1, (dim_t[]){6}, f32) || af_sum_all(&sum, &imaginary, sevens) || sum != 42;
}
END
    # shellcheck disable=SC2046
    cc /tmp/af.c $(pkg-config --cflags --libs kiln-arrayfire) -o /tmp/af
    /tmp/af || fail "an ArrayFire program does not run"
    kiln run /tmp/af || fail "kiln run does not work"
    echo "trial: an ArrayFire program runs"
}

# What other packages leave is not Kiln's, so the comparison is between two states that have all of them.
trial_install() {
    cd /exchange
    apt_get install gcc libc6-dev pkgconf ./libkiln0_*.deb ./libkiln-dev_*.deb ./kiln-tools_*.deb
    build_program
    expect_backend cpu
    apt_get install ./kiln-plugin-{opencl,cuda}_*.deb
    ! dpkg-query -W -f '${db:Status-Status} ${Package}\n' | grep -E '^installed .*(pocl|nvidia|libcuda)' ||
        fail "the plugins brought those in"
    expect_backend cpu
    apt_get install pocl-opencl-icd
    expect_backend opencl

    local packages names
    mapfile -t packages < <(printf '%s\n' ./*.deb | grep -v -e -dbgsym_)
    mapfile -t names < <(printf '%s\n' "${packages[@]#./}" | cut -d_ -f1)
    apt_get install "${packages[@]}"
    try_arrayfire
    apt_get purge "${names[@]}"
    ! find /etc /opt /usr /var -iname '*kiln*' | grep . || fail "removal left those paths"
    list_files >/tmp/without
    apt_get install "${packages[@]}"
    apt_get remove "${names[@]}"
    expect_files /tmp/without
    echo "trial: removed without trace: ${names[*]}"
}

cat >/exchange/program.c <<'END'
#include <kiln.h>

int main(void)
{
    kiln_scope *scope = kiln_scope_open();
    kiln_array *sum = kiln_sum(kiln_square(kiln_iota(KILN_I32, KILN_SHAPE(1000))), KILN_ALL);
    int64_t value = 0;
    if (kiln_item_i64(sum, &value) != KILN_OK)
        return puts(kiln_error()), 1;
    printf("%lld on %s\n", (long long)value, kiln_device_backend(kiln_device_of(sum)));
    kiln_scope_close(scope);
}
END
"trial_$1" "${@:2}"
