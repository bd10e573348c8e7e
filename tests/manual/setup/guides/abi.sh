# Two releases of a library. The second has one more member in a public struct, and a new function.
release() {
  mkdir "$1"
  echo "struct point { $2 };" > shapes.h
  printf '#include "shapes.h"\nint draw(struct point *p) { return p->y; }\n%s\n' "$3" > shapes.c
  gcc -g -shared -fPIC -nostdlib shapes.c -Wl,-soname,libshapes.so.1 -o "$1/libshapes.so.1"
}
release old 'int x, y;' ''
release new 'int x, z, y;' 'void clear(void) {}'
