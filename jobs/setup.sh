# shellcheck shell=bash
# Finds or installs what slabmill needs, and builds it. Sourced by jobs/local.sh and tests/run.
#
# Tools and libraries are looked for themselves, so a cluster's modules count. What is missing
# comes from Debian's or Ubuntu's packages, or else from conda-forge, which SLABMILL_STACK=conda
# also asks for.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_suffix= # keeps the builds of different stacks apart
build_target=all

say() { echo "slabmill: $*" >&2; }
have() { command -v "$1" >/dev/null; }

have_library() {
    local name
    for name; do pkg-config --exists "$name" 2>/dev/null && return; done
    return 1
}

# compiles COMPILER HEADER SYMBOL [FLAGS]
compiles() {
    local flags
    read -ra flags <<<"${CPPFLAGS-} ${CFLAGS-} ${4-}"
    printf '#include <%s>\nint main(void) { return !&%s; }\n' "$2" "$3" |
        "$1" "${flags[@]}" -fsyntax-only -x c - 2>/dev/null
}

have_parallel_hdf5() {
    have_library hdf5-openmpi ||
        compiles mpicc hdf5.h H5Pset_fapl_mpio "$(pkg-config --cflags hdf5 2>/dev/null)"
}

# Prints the Debian package of each thing that a build needs and does not find.
missing_for_build() {
    compiles "${CC:-cc}" stdio.h puts || echo build-essential
    have meson || echo meson
    have ninja || echo ninja-build
    have pkg-config || echo pkg-config
    have mpicc || echo libopenmpi-dev
    have mpirun || echo openmpi-bin
    have_parallel_hdf5 || echo libhdf5-openmpi-dev
    have_library blosc || echo libblosc-dev
    have_library libzstd || echo libzstd-dev
    have_library liblz4 || echo liblz4-dev
    have_library libdeflate || echo libdeflate-dev
    have_library liblzf || echo liblzf-dev
    have_library libxxhash || echo libxxhash-dev
    have_library sleef || echo libsleef-dev
    compiles "${CC:-cc}" bzlib.h BZ2_bzlibVersion || echo libbz2-dev
    have_library liblzma || echo liblzma-dev
    have_library yaml-0.1 || echo libyaml-dev
    have_library jansson || echo libjansson-dev
    have_library openblas || echo libopenblas-serial-dev
}

# The same for libraries that a build can do without.
missing_options() {
    have_library libtiff-4 || echo libtiff-dev
    have_library libcurl || echo libcurl4-openssl-dev
    have_library libcrypto || echo libssl-dev
    have_library expat || echo libexpat1-dev
}

# For pip, which brings Meson and Ninja, and installs no library. Any CBLAS will do.
explain_missing() {
    local missing
    missing=$(missing_for_build | grep -vxE 'meson|ninja-build' | xargs)
    have_library cblas blas && missing=$(xargs <<<"${missing/libopenblas-serial-dev/}")
    [[ -z $missing ]] && return
    cat >&2 <<END
slabmill is built against this machine's MPI, HDF5 and other libraries, and some are missing.
  Debian, Ubuntu:  apt-get install $missing $(missing_options | xargs)
  without root:    micromamba create -f environment.yml && micromamba activate slabmill
  on a cluster:    load the modules that have them, so that mpicc and pkg-config find them
Then install again; see docs/install.md.
END
    return 1
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Asks for no password where it could not help, as on a cluster's login node.
can_install() {
    have apt-get || return
    ((EUID == 0)) && return
    have sudo || return
    sudo -n true 2>/dev/null || [[ -t 0 && " $(id -nG) " =~ \ (sudo|admin|wheel)\  ]]
}

install_packages() {
    say "installing with apt-get: $*"
    as_root apt-get update -qq >&2 || say "going on with the package lists as they are"
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "$@" >&2
}

conda_program() {
    command -v micromamba || command -v mamba || command -v conda ||
        command -v "${MAMBA_EXE:-${CONDA_EXE:-conda}}"
}

# create_conda PREFIX SPECIFICATION: does nothing if the environment was made from the same text.
create_conda() {
    local prefix=$1 specification=$2 program
    [[ -f $prefix.made && $(<"$prefix.made") == "$specification" && -d $prefix ]] && return
    if ! program=$(conda_program); then
        say "error: found none of micromamba, mamba and conda"
        return 1
    fi
    say "installing conda-forge's packages in $prefix"
    rm -rf "$prefix" "$prefix.made"
    mkdir -p "$(dirname "$prefix")"
    echo "$specification" >"$prefix.yml"
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
        "$program" env create --quiet --prefix "$prefix" --file "$prefix.yml" >&2 || return
    mv "$prefix.yml" "$prefix.made"
}

activate_conda() {
    local - script
    set +eu # the packages' own scripts are not written for these options
    export CONDA_PREFIX=$1 PATH=$1/bin:$PATH PKG_CONFIG_PATH=$1/lib/pkgconfig
    for script in "$1"/etc/conda/activate.d/*.sh; do
        # shellcheck source=/dev/null
        [[ -f $script ]] && source "$script"
    done
    return 0
}

# use_conda HDF5_VERSION: an empty version means the newest.
use_conda() {
    build_suffix=-conda${1:+-hdf5-$1}
    local prefix=$root/.cache/env$build_suffix
    create_conda "$prefix" "$(sed "s/hdf5=\*=/hdf5=${1:+$1.}*=/" "$root/environment.yml")" || return
    activate_conda "$prefix"
}

set_up_stack() {
    if [[ ${SLABMILL_STACK-} == conda ]]; then
        use_conda ""
        return
    fi
    local missing wanted
    mapfile -t missing < <(missing_for_build)
    mapfile -t wanted < <(missing_for_build; missing_options)
    ((${#wanted[@]} > 0)) && can_install && install_packages "${wanted[@]}" && return
    ((${#missing[@]} == 0)) && return
    if [[ ${missing[*]} == libopenblas-serial-dev ]] && have_library cblas blas; then
        say "warning: OpenBLAS was not found; with the reference BLAS, cov and corrcoef are slow"
        return
    fi
    conda_program >/dev/null && use_conda "" && return
    say "error: cannot install what is missing, which Debian and Ubuntu call: ${missing[*]}"
    say "install these or load modules that have them; without root, put micromamba or conda" \
        "on the PATH and try again (see docs/install.md)"
    return 1
}

# build FOLDER [MESON_OPTION ...]: speaks only if there is something to do.
build() {
    local folder=$1 log
    shift
    if [[ ! -f $folder/build.ninja ]]; then
        say "building in $folder"
        log=$(meson setup "$folder" "$root" "$@" 2>&1) || { echo "$log" >&2; return 1; }
    fi
    log=$(ninja -C "$folder" "$build_target" 2>&1) || { echo "$log" >&2; return 1; }
}

allow_mpirun_as_root() {
    ((EUID != 0)) || export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
}
