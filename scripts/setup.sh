# Installs what is missing, on Debian or Ubuntu, and says so. Scripts source this in the
# repository's root. System packages come from apt; everything else goes into build/.
# shellcheck shell=bash disable=SC2034 # the scripts use these lists

BUILD_PACKAGES=(gcc g++ make pkg-config flex bison libelf-dev libzstd-dev liblz4-dev liblzma-dev libjansson-dev
    libdw-dev libyaml-dev libxxhash-dev libjs-chart.js)
TEST_PACKAGES=(check libmpfr-dev zsh gfortran libpapi-dev papi-tools mpich libmpich-dev gdb
    dpkg-dev groff-base)
# For the report's page. Ubuntu has Chromium only as a snap, so there those tests may be skipped.
if grep -qsx ID=debian /etc/os-release; then TEST_PACKAGES+=(chromium-headless-shell); fi
LINT_PACKAGES=(git clang-format clang-tidy shellcheck eslint check libmpfr-dev libmpich-dev
    libpapi-dev)
TEST_WHEELS=(pytest==9.2.0 pytest-xdist==3.9.0)
LINT_WHEELS=(ruff==0.17.8 mypy==2.5.0 types-gdb==16.3.0.20260712)
CUDA_WHEELS=(nvidia-{cuda-{nvcc,crt,runtime,cccl},nvvm,nvtx}"==13.2.86" nvidia-curand==10.4.2.66)
VENV=$PWD/build/venv

say() { printf '== %s\n' "$*"; }

die() {
    printf '%s: %s\n' "$0" "$*" >&2
    exit 1
}

need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        say "This is not Debian or Ubuntu, so these are taken to be installed: $*"
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) == *[ih]i* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID)); then
        command -v sudo >/dev/null || die "there is no sudo; as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "Installing with apt: ${missing[*]}"
    "${as_root[@]}" apt-get -qq update
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
}

# Installing Slurm's daemons would start them as services, so those packages are only unpacked,
# into build/slurm. What is installed is the libraries that they need.
need_slurm() {
    command -v dpkg-query >/dev/null || return 0
    need_packages slurm-wlm-basic-plugins
    local version package folder=build/slurm
    version=$(dpkg-query -W -f '${Version}' slurm-wlm-basic-plugins)
    if grep -qsxF "$version" "$folder/version"; then return; fi
    say "Unpacking Slurm $version and MUNGE into $folder"
    rm -rf "$folder"
    mkdir -p "$folder"
    (cd "$folder" && apt-get -qq download munge slurm{-client,ctld,d}="$version" 2>download.txt) ||
        die "cannot download Slurm; run apt-get update: $(<"$folder/download.txt")"
    for package in "$folder"/*.deb; do dpkg-deb --extract "$package" "$folder"; done
    echo "$version" >"$folder/version"
}

# Puts a Python environment of our own first on PATH.
need_venv() {
    if ! "$VENV/bin/python3" -c 'import pip' 2>/dev/null; then
        python3 -c 'import ensurepip' 2>/dev/null || need_packages python3 python3-venv
        python3 -m venv --clear "$VENV"
    fi
    PATH=$VENV/bin:$PATH
}

pip_install() { python3 -m pip install --quiet --disable-pip-version-check "$@"; }

need_python_packages() {
    need_venv
    local package missing=()
    for package in "$@"; do
        grep -qsxF "$package" "$VENV/installed" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "Installing with pip, into build/venv: ${missing[*]}"
    pip_install "${missing[@]}"
    printf '%s\n' "${missing[@]}" >>"$VENV/installed"
}

has_usable_nvcc() { [[ $(nvcc --version 2>/dev/null) =~ release\ 1[23]\. ]]; }

install_nvcc() {
    say "No nvcc 12 or 13 is on PATH. Installing NVIDIA's with pip, into build/cuda"
    need_venv
    local wheels=build/cuda-wheels
    rm -rf "$wheels" build/cuda
    pip_install --target "$wheels" "${CUDA_WHEELS[@]}"
    # The wheels leave out two links that nvcc expects.
    ln -s lib "$wheels/nvidia/cu13/lib64"
    ln -s libcudart.so.13 "$wheels/nvidia/cu13/lib/libcudart.so"
    mv "$wheels/nvidia/cu13" build/cuda
    rm -rf "$wheels"
}

need_nvcc() {
    if has_usable_nvcc; then return; fi
    [[ -x build/cuda/bin/nvcc ]] || install_nvcc
    PATH=$PWD/build/cuda/bin:$PATH
}

# Makes the given targets. BUILD, SANITIZE and WERROR reach make through the environment.
build() {
    need_packages "${BUILD_PACKAGES[@]}"
    say "Building into ${BUILD:-build}/"
    make --silent -j"$(nproc)" "$@"
}
