# The program finds libengine.so, which has no search path to libkernels.so.
mkdir -p app-1.0/bin app-1.0/lib
cd app-1.0
library() { gcc -shared -fPIC -nostdlib -x c - -x none "$@"; }
echo 'void kernel(void) {}' | library -Wl,-soname,libkernels.so -o lib/libkernels.so
echo 'void kernel(void); void engine(void) { kernel(); }' |
  library lib/libkernels.so -Wl,-soname,libengine.so -o lib/libengine.so
echo 'void engine(void); void _start(void) { engine(); }' |
  gcc -nostdlib -x c - -x none lib/libengine.so -o bin/serve \
    -Wl,-rpath-link,lib,--enable-new-dtags,-rpath,'$ORIGIN/../lib'
cd ..
tar czf app-1.0.tar.gz app-1.0
