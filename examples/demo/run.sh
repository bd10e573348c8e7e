#!/bin/sh
# Builds a small library twice, and checks both builds against the three headline rules.
set -eu
cd "$(dirname "$0")/../.."
check() {
  printf '\n$ binaudit check -p policies/examples/headline.yaml %s/*.so\n' "$1"
  "${BINAUDIT:-binaudit}" check -p policies/examples/headline.yaml "$1"/*.so
}
library() { "${CC:-cc}" -shared -fPIC -Wl,--enable-new-dtags "$@"; }
mkdir -p build/demo/good build/demo/bad

# shellcheck disable=SC2016
library examples/demo/engine.c -Wl,-rpath,'$ORIGIN' -o build/demo/good/libengine.so
check build/demo/good

library examples/demo/engine.c -DSHORTCUT -Wl,-rpath,/usr/local/cuda/lib64 -o build/demo/bad/libengine.so
echo 'int cuInit;' | library -x c - -o build/demo/bad/libcuda.so.1
status=0
check build/demo/bad || status=$?
printf '\nThe first build passed. The second failed with exit %s, as it should.\n' "$status"
[ "$status" = 1 ]
