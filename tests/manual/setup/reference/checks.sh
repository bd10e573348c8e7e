# For every check's page.
echo 'const char *engine_name(void) { return "engine"; }' > engine.c
echo 'int main(void) { return 0; }' > main.c

# library PATH [FLAG...]: a stand-in whose SONAME is its file name.
library() {
  mkdir -p "$(dirname "$1")"
  gcc -shared -fPIC -nostdlib -Wl,--no-as-needed,-soname,"${1##*/}" engine.c -o "$@"
}

# wheel TAG: packs the directory demo.
wheel() {
  mkdir demo-1.0.dist-info
  printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: %s\n' "$1" > demo-1.0.dist-info/WHEEL
  python -m zipfile -c "demo-1.0-$1.whl" demo demo-1.0.dist-info
}

# A library with one registered fat binary.
kernels() {
  printf '.section .nv_fatbin,"a"\n.balign 8\n.incbin "%s"\n' "$DEVICE/mixed.fatbin" > kernels.s
  library libkernels.so kernels.s -Wa,--noexecstack
}
