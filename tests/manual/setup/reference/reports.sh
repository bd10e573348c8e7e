mkdir app
echo 'GLIBC_2.28 { global: f; };' >libc.map
echo 'int f(void) { return 0; }' >f.c
gcc -shared -fPIC -nostdlib f.c -Wl,-soname,libc.so.6,--version-script,libc.map -o libc.so.6
gcc -shared -fPIC -nostdlib -x c /dev/null -Wl,-soname,libssl.so.3 -o libssl.so.3
echo 'int f(void); int add(float *restrict a, float *restrict b) { for (int i = 0; i < 64; i++) a[i] += b[i]; return f(); }' >add.c
gcc -shared -fPIC -nostdlib -O3 -march=haswell add.c -Wl,--no-as-needed libc.so.6 libssl.so.3 -o app/libengine.so
for name in a b c d e; do gcc -shared -fPIC -nostdlib f.c -o app/lib$name.so; done
tar czf app.tar.gz app

mkdir plugins
gcc -shared -fPIC -nostdlib -x c /dev/null -Wl,-soname,libblas.so.3 -o libblas.so.3
for name in csv json sql xml yaml; do gcc -shared -fPIC -nostdlib f.c -Wl,--no-as-needed libssl.so.3 -o plugins/$name.so; done
gcc -shared -fPIC -nostdlib f.c -Wl,--no-as-needed libblas.so.3 -o plugins/solver.so
