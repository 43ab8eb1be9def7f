# shellcheck shell=bash
# Sourced by every script, which then runs from the top of the checkout.

script=$(realpath "$0")
cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit

say() { echo "==> $*" >&2; }

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints the comment at the top of the script.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$script" >&2
  exit "${1:-2}"
}

[[ ${1:-} != --help && ${1:-} != -h ]] || usage 0

# Usage: configure DIRECTORY [CMAKE OPTION...]
configure() {
  local directory=$1 launcher
  shift
  launcher=$(command -v ccache || true)
  cmake -S . -B "$directory" -G Ninja --log-level=WARNING "$@" \
    -DCMAKE_C_COMPILER_LAUNCHER="$launcher" -DCMAKE_CXX_COMPILER_LAUNCHER="$launcher" >/dev/null
}

# Usage: compile DIRECTORY [TARGET...]
compile() {
  local directory=$1 by_memory jobs
  shift
  # The largest units take nearly 1 GB each.
  by_memory=$(awk '/^MemTotal/ { print int($2 / 1000000) + ($2 < 1000000) }' /proc/meminfo)
  jobs=$(nproc)
  CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime \
    ninja -C "$directory" -j "${JOBS:-$((jobs < by_memory ? jobs : by_memory))}" "$@" >&2
}
