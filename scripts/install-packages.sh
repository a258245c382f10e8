#!/usr/bin/env bash
# Installs the Debian packages that are missing. Elsewhere it names them.
# usage: install-packages.sh build|test|bench
set -euo pipefail

# What a built lanecost runs: the compiler, the linker, and each target's headers and libraries.
read -r -d '' -a packages <"$(dirname "$0")/runtime-packages.txt" || true
packages+=(build-essential cmake ninja-build pkg-config llvm-22-dev libclang-22-dev libzstd-dev zlib1g-dev)
command -v npm >/dev/null || packages+=(nodejs npm)
if [ "$1" = test ]; then
  packages+=(qemu-user qemu-system-arm postgresql clang-19 chromium curl ccache binutils-aarch64-linux-gnu)
  packages+=(meson autoconf automake libtool)
elif [ "$1" = bench ]; then
  packages+=(postgresql chromium wrk hyperfine)
fi

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian. Install your system's equivalents of: ${packages[*]}" >&2
  command -v llvm-config-22 >/dev/null || command -v llvm-config >/dev/null
  exit
fi

missing=()
for package in "${packages[@]}"; do
  [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

echo "Installing ${missing[*]}"
as_root=(env DEBIAN_FRONTEND=noninteractive)
[ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
