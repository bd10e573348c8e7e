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

# A deb of the program alone.
mkdir -p usr/bin
cp app-1.0/bin/serve usr/bin/
echo 2.0 > debian-binary
printf 'Package: serve\nVersion: 1.0\nArchitecture: amd64\nDepends: libc6\n' > control
tar czf control.tar.gz ./control
tar czf data.tar.gz ./usr
ar rcS serve_1.0_amd64.deb debian-binary control.tar.gz data.tar.gz
