# shellcheck shell=bash
# Sourced by the other scripts.

# shellcheck disable=SC2034
build_packages=(g++ cmake ninja-build ccache pkgconf libboost-dev libcli11-dev libdnnl-dev libfmt-dev
  libhwy-dev liblzma-dev libonnx-dev libopenblas-openmp-dev libprotobuf-dev libspdlog-dev libzip-dev
  nlohmann-json3-dev)
# shellcheck disable=SC2034
test_packages=(clang-19 doctest-dev graphviz libc++-19-dev libc++abi-19-dev libopenblas0-pthread
  python3-jsonschema python3-numpy python3-pytest python3-venv zlib1g-dev)

# Installs those of the named packages that are missing. Without apt it names them, and leaves it to
# CMake to say which it cannot find.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This needs your system's equivalents of these Debian packages: $*" >&2
    return
  fi
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  for package; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  "${apt[@]}" update
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

# install_python FOLDER REQUIREMENT...
install_python() {
  [[ -x $1/bin/pip ]] || python3 -m venv "$1"
  "$1/bin/pip" install -q --disable-pip-version-check "${@:2}"
}

# build_wheel PYTHON_FOLDER TARGET_FOLDER
# With the compiler and the settings of build/, so that ccache has all but the Python module.
build_wheel() {
  local settings
  mapfile -t settings < <(sed -nE 's/^(TL_(STANDARD_PLUGINS|UNITY_BUILD|WERROR)):[A-Z]+=/--config-settings=cmake.define.\1=/p' build/CMakeCache.txt)
  CC=cc CXX=c++ CCACHE_BASEDIR=$PWD CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache \
    "$1/bin/pip" wheel -q --disable-pip-version-check --no-deps -w "$2" --config-settings=build-dir=build-wheel "${settings[@]}" .
}

# For the wgpu plugin, with Mesa's drivers, of which one needs no GPU. Debian has no wgpu-native.
install_wgpu() {
  command -v micromamba >/dev/null || return 0
  install_packages libvulkan1 mesa-vulkan-drivers
  [[ -e .wgpu/include/wgpu.h ]] ||
    micromamba create -q -y -p "$PWD/.wgpu" --override-channels -c conda-forge wgpu-native=27 webgpu-headers
}
