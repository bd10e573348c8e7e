# Two libraries, of which one copies between cards.
mkdir -p build/lib
library() { gcc -shared -fPIC -nostdlib -Wl,--enable-new-dtags,-rpath,'$ORIGIN' "$@"; }
library "$REPOSITORY/examples/demo/engine.c" -DSHORTCUT -o build/lib/libengine.so
library "$REPOSITORY/examples/demo/engine.c" -o build/lib/libkernels.so
