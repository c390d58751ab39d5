#!/bin/bash
# Shows, in clean Debian 12 roots, that each way of getting Kiln works. It tests the checkout's last commit.
# The steps run inside the roots, from packaging/trials.sh.
set -euo pipefail
source=$(cd "$(dirname "$0")/.." && pwd)

usage() {
    cat <<END
Usage: sudo scripts/clean-root.sh [--mirror URL] FOLDER [STEP ...] [VARIABLE=VALUE ...]

  demo      ./bootstrap demo in a bare clone
  check     ./bootstrap check in that clone
  clone     Install that build, run a program against it, and uninstall it
  tarball   Make the tarball, then the same from it in a root with no Autotools
  packages  Build the Debian packages, and check them with lintian and for size
  install   Install those in a new root, run the program on the CPU and on OpenCL, and remove them
  distcheck make distcheck in the clone, with the packages that the step check installed

With no step named, all but the last run in that order.
The roots are made in FOLDER by debootstrap and kept, so that a later
run can go on from any step. The mirror is by default the one that apt uses here. The variables are passed to make,
such as CFLAGS=-O0 for speed; the packages take only DEB_BUILD_OPTIONS, from the environment.
END
}

fail() {
    echo "clean-root: $*" >&2
    exit 1
}

make_base() {
    [ ! -d "$folder/base" ] || return 0
    # shellcheck disable=SC2016
    [ -n "$mirror" ] || mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | sort -u | sed 1q)
    [ -n "$mirror" ] || fail "apt has no source for Debian 12 here; pass --mirror"
    rm -rf --one-file-system "$folder/partial"
    debootstrap --variant=minbase bookworm "$folder/partial" "$mirror" >"$folder/debootstrap.log" ||
        fail "debootstrap failed; see $folder/debootstrap.log"
    # The root reaches the mirror as this machine does.
    cp /etc/hosts "$folder/partial/etc"
    apt-config dump | sed -n '/^Acquire::\(Check-\|https\?::Proxy\)/p' >"$folder/partial/etc/apt/apt.conf.d/90host"
    echo force-unsafe-io >"$folder/partial/etc/dpkg/dpkg.cfg.d/unsafe-io"
    mv "$folder/partial" "$folder/base"
}

new_root() {
    rm -rf --one-file-system "${folder:?}/$1"
    cp -a "$folder/base" "$folder/$1"
}

# trial ROOT NAME: its mounts and its processes end with it. The roots share /exchange.
trial() {
    local root=$folder/$1
    [ -d "$root" ] || fail "the step $2 needs the step demo first"
    mkdir -p "$root/exchange"
    install "$source/packaging/trials.sh" "$folder/exchange"
    # shellcheck disable=SC2016
    unshare --mount --pid --fork --kill-child --mount-proc="$root/proc" sh -ec '
        mount --bind "$1" "$2/exchange"; mount -t sysfs -o ro sysfs "$2/sys"; mount -t tmpfs tmpfs "$2/dev/shm"
        shift; exec chroot "$@"' - "$folder/exchange" "$root" \
        env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin DEB_BUILD_OPTIONS="${DEB_BUILD_OPTIONS-nocheck}" \
        /exchange/trials.sh "$2" "${variables[@]}"
}

mirror='' folder='' steps=() variables=()
while [ $# != 0 ]; do
    case $1 in
    -h | --help) usage && exit ;;
    --mirror) mirror=${2:?--mirror needs a URL} && shift ;;
    demo | check | clone | tarball | packages | install | distcheck) steps+=("$1") ;;
    [A-Za-z]*=*) variables+=("$1") ;;
    *) [[ -z $folder && $1 != -* ]] || fail "\"$1\" is no step; see --help" && folder=$1 ;;
    esac
    shift
done
[ -n "$folder" ] || { usage >&2 && exit 2; }
[ "$(id -u)" = 0 ] || fail "run this as root"
command -v debootstrap >/dev/null || fail "install the package debootstrap"
[ ${#steps[@]} != 0 ] || steps=(demo check clone tarball packages install)
[[ -d $folder/exchange || -z $(ls -A "$folder" 2>/dev/null) ]] || fail "$folder holds other files; name a new folder"
mkdir -p "$folder/exchange"
folder=$(realpath "$folder")

make_base
rm -rf "$folder/exchange/kiln.git"
git -c safe.directory='*' clone --quiet --bare "file://$source" "$folder/exchange/kiln.git"
for step in "${steps[@]}"; do
    echo "clean-root: $step"
    case $step in
    demo) new_root builder && trial builder demo ;;
    tarball) trial builder dist && new_root tarball && trial tarball tarball ;;
    install) new_root user && trial user install ;;
    *) trial builder "$step" ;;
    esac || fail "the step $step failed"
done
echo "clean-root: passed: ${steps[*]}"
