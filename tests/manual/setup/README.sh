# Two libraries, of which one copies between cards.
mkdir -p build/lib
library() { gcc -shared -fPIC -nostdlib -Wl,--enable-new-dtags,-rpath,'$ORIGIN' "$@"; }
library "$REPOSITORY/examples/demo/engine.c" -DSHORTCUT -o build/lib/libengine.so
library "$REPOSITORY/examples/demo/engine.c" -o build/lib/libkernels.so

# A project with no policy: a sound wheel, and a later one without its library.
(
  mkdir -p ~/ops/.git ~/ops/ops ~/ops/dist ~/ops/next
  cd ~/ops
  echo 'void engine_run(void) {}' | library -x c - -o ops/libengine.so
  echo 'void engine_run(void); void PyInit__ops(void) { engine_run(); }' |
    library -x c - -Lops -lengine -o ops/_ops.abi3.so
  python -m zipfile -c dist/ops-1.0-cp311-abi3-manylinux_2_28_x86_64.whl ops
  rm ops/libengine.so
  python -m zipfile -c next/ops-1.1-cp311-abi3-manylinux_2_28_x86_64.whl ops
)
