mkdir build dist
echo 'static void helper(void) {} void engine(void) { helper(); }' > engine.c
gcc -shared -fPIC -nostdlib engine.c -Wl,--build-id -o build/libengine.so
strip build/libengine.so -o dist/libengine.so
