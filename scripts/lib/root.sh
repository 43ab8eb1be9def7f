# shellcheck shell=bash
# Clean Debian roots for the installation checks. A root has its own mounts and processes, so
# nothing that runs in it outlives the command.

roots=${EDGELINK_ROOTS:-/var/tmp/edgelink-roots}

# Usage: new_root SUITE CHECK. Sets $root to a copy of a minimal system that is bootstrapped only
# once. The copy is removed when the script ends, unless KEEP_ROOT is set: then it is kept, with its
# packages and build, for the next such run. Each check keeps its own, because what one installs
# would hide what another forgets to.
new_root() {
  local base=$roots/$1.base
  ((EUID == 0)) || fail "run it as root"
  scripts/install-packages roots
  if [[ ! -e $base/.complete ]]; then
    say "Bootstrapping $1"
    rm -rf "$base"
    mkdir -p "$base"
    debootstrap --variant=minbase "$1" "$base" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >"$roots/$1.log"
    touch "$base/.complete"
  fi
  if [[ ${KEEP_ROOT:-} ]]; then
    root=$roots/$1.$2.kept
  else
    root=$(mktemp -d "$roots/$1.XXXXXX")
    trap 'rm -rf --one-file-system "$root"' EXIT
  fi
  [[ -e $root/.complete ]] || cp -a "$base/." "$root"
  cp -L /etc/hosts /etc/resolv.conf "$root/etc/"
  apt-config dump | grep -E '^Acquire::(https?::Proxy|Check-)' >"$root/etc/apt/apt.conf.d/host" || true
  # A test runs npm, and this machine may reach the registry through a proxy with a CA of its own.
  install -m 644 "${NODE_EXTRA_CA_CERTS:-/dev/null}" "$root/etc/host-ca.pem"
  echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/throwaway"
  install -D -t "$root/checks" scripts/lib/checks/*
}

# Usage: in_root COMMAND... If this machine has a ccache, the root can read it.
in_root() {
  local cache='' base=''
  if command -v ccache >/dev/null; then
    cache=$(ccache --get-config cache_dir)
    base=$(ccache --get-config base_dir)
  fi
  # pivot_root, because Chromium's sandbox does not start in a chroot.
  # shellcheck disable=SC2016
  unshare --mount --pid --ipc --fork --kill-child sh -ec '
    root=$1 cache=$2; shift 2
    mount --bind "$root" "$root"; cd "$root"
    mount -t proc proc proc
    mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
    mount -t tmpfs tmpfs dev/shm
    mkdir -p ccache host
    [ ! -d "$cache" ] || mount --bind -o ro "$cache" ccache
    pivot_root . host; umount --lazy /host
    "$@"; exit' sh "$root" "$cache" \
    env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin LANG=C.UTF-8 \
    NODE_EXTRA_CA_CERTS=/etc/host-ca.pem \
    DEBIAN_FRONTEND=noninteractive JOBS="${JOBS:-}" CCACHE_DIR=/ccache CCACHE_READONLY=1 \
    CCACHE_NOSTATS=1 CCACHE_TEMPDIR=/tmp CCACHE_NOHASHDIR=1 CCACHE_BASEDIR="$base" "$@"
}

# After this, installing a package in the root starts no service.
forbid_services() {
  install -m 755 <(printf '#!/bin/sh\nexit 101\n') "$root/usr/sbin/policy-rc.d"
}

# Usage: install_in_root APT ARGUMENT...
install_in_root() {
  in_root sh -c 'apt-get update -qq && apt-get install -qq --yes "$@" >/dev/null' sh "$@"
}

# Clones what is committed, for the user "tester", who may use sudo. The clone has this checkout's
# path, which is what lets the ccache serve it.
clone_into_root() {
  install_in_root --no-install-recommends git sudo ccache
  rm -rf "$root/srv/edgelink.git"
  git clone --quiet --bare --no-local . "$root/srv/edgelink.git"
  [[ -d $root/home/tester ]] || in_root useradd --create-home tester
  echo 'tester ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/tester"
  chmod 755 "$root/root"
  mkdir -p "$root$PWD"
  in_root chown -R tester: /srv/edgelink.git "$PWD"
  as_tester '[ -d .git ] || git clone --quiet file:///srv/edgelink.git .
    git fetch --quiet origin HEAD
    git reset --quiet --hard FETCH_HEAD'
}

# Usage: as_tester SHELL-COMMAND. Runs it in the clone.
as_tester() {
  in_root runuser -u tester -- env -C "$PWD" PATH=/usr/local/bin:/usr/bin bash -ec "$1"
}
