# shellcheck shell=bash
# What the scripts in this folder share. Each sources it first, and so can also run alone.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export CARGO_INCREMENTAL=0
export CI_STARTED=${CI_STARTED:-$(date +%s)}

# The binary under test, which .ci/rust builds.
KEELSON=$(realpath -m "${KEELSON:-${CARGO_TARGET_DIR:-target}/debug/keelson}")
export KEELSON

# Installed tools outlive a checkout.
TOOLS=${XDG_CACHE_HOME:-$HOME/.cache}/keelson-ci

step() {
    printf '\n[%4ds] %s\n' "$(($(date +%s) - CI_STARTED))" "$*" >&2
    "$@"
}

install_debian_package() {
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    step "${as_root[@]}" apt-get update -qq
    step "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq "$@"
}

# Puts these conda-forge packages, such as `nvim=0.12`, first on PATH. It installs them only once.
use_conda_packages() {
    local prefix
    prefix=$TOOLS/$(IFS=_ && echo "${*//=/-}")
    if [[ ! -e $prefix/installed ]]; then
        rm -rf "$prefix"
        step micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@"
        touch "$prefix/installed"
    fi
    PATH=$prefix/bin:$PATH
}

# Debian keeps the server's programs off PATH, in a folder for each version.
use_postgresql() {
    command -v initdb >/dev/null && return
    compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || install_debian_package postgresql
    local versions=(/usr/lib/postgresql/*/bin)
    PATH=${versions[-1]}:$PATH
}
