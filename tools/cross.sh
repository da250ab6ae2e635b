# shellcheck shell=bash
# Building for arm64 on another machine, against Debian's arm64 libraries. They are unpacked into .deps, since not all of
# them can be installed beside the machine's own.

arm64=$PWD/.deps/arm64

crosses_to_arm64() { [[ $(dpkg --print-architecture) != arm64 ]]; }

# Usage: need_arm64_root PACKAGE...
need_arm64_root() {
  local mirror suite link
  [[ $(cat "$arm64/.wanted" 2>/dev/null) == "$*" ]] && return 0
  echo "Unpacking from Debian for arm64, into .deps: $*"
  rm -rf "$arm64"
  mkdir -p "$arm64"
  local sources=()
  while read -r mirror suite; do sources+=("deb $mirror $suite main"); done < <(debian_mirrors)
  mmdebstrap --quiet --variant=extract --architectures=arm64 --include="libc6-dev $*" bookworm "$arm64/root" "${sources[@]}"
  # They would lead to this machine's own libraries.
  find "$arm64/root/usr/lib" -lname '/*' | while read -r link; do ln -sfr "$arm64/root$(readlink "$link")" "$link"; done
  echo "$*" >"$arm64/.wanted"
}

# Puts arm64's tools first on the PATH, under their usual names, and tells the build systems of them.
use_arm64_tools() {
  local tool
  mkdir -p "$arm64/bin"
  for tool in ar nm objcopy objdump ranlib strip; do ln -sf "$(command -v "aarch64-linux-gnu-$tool")" "$arm64/bin/$tool"; done
  ln -sf "$(command -v mold)" "$arm64/bin/aarch64-linux-gnu-ld.mold"
  for tool in cc:gcc c++:g++; do
    printf '#!/bin/sh\nexec ccache aarch64-linux-gnu-%s --sysroot=%q "$@"\n' "${tool#*:}" "$arm64/root" >"$arm64/bin/${tool%:*}"
    chmod +x "$arm64/bin/${tool%:*}"
  done
  printf 'set(CMAKE_SYSTEM_NAME Linux)\nset(CMAKE_SYSTEM_PROCESSOR aarch64)\nset(CMAKE_SYSROOT "%s")\n' "$arm64/root" >"$arm64/cmake"
  export PATH=$arm64/bin:$PATH CC=cc CXX=c++ CMAKE_TOOLCHAIN_FILE=$arm64/cmake PKG_CONFIG_SYSROOT_DIR=$arm64/root
  export PKG_CONFIG_LIBDIR=$arm64/root/usr/lib/aarch64-linux-gnu/pkgconfig:$arm64/root/usr/lib/pkgconfig:$arm64/root/usr/share/pkgconfig
}

# Usage: write_arm64_launcher BINARY FILE [PAGE_BYTES]; FILE then runs BINARY under QEMU, as the same process.
write_arm64_launcher() {
  printf '#!/bin/sh\nexec qemu-aarch64-static -p %d -L %q %q "$@"\n' "${3:-4096}" "$arm64/root" "$(realpath "$1")" >"$2"
  chmod +x "$2"
}
