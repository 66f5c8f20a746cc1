# Sourced by the set-up scripts.

# Install Debian or Ubuntu packages, with sudo where it is needed.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "Install these with your system's package manager, then try again: $*" >&2
        return 1
    fi
    sudo=""
    [ "$(id -u)" = 0 ] || sudo=sudo
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

# conda_tool FOLDER PROGRAM PACKAGE: put a conda-forge program in .tools/FOLDER/bin.
conda_tool() {
    [ -x ".tools/$1/bin/$2" ] && return
    conda=$(command -v micromamba || command -v mamba || command -v conda || no_conda)
    "$conda" create --yes --quiet --prefix "$PWD/.tools/$1" --override-channels --channel conda-forge "$3" >/dev/null
}

no_conda() {
    echo "The tests take programs from conda-forge. Install micromamba, mamba or conda, then try again." >&2
    return 1
}
