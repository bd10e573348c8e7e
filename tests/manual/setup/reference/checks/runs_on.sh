kernels

mkdir sdk
echo 'void *dlopen(void) { return 0; }' > libc.c
echo 'GLIBC_2.34 { dlopen; };' > libc.map
gcc -shared -fPIC -nostdlib -Wl,-soname,libc.so.6,--version-script,libc.map libc.c -o sdk/libc.so.6
cat > scale.c <<'C'
void *dlopen(void);
void *open_plugin(void) { return dlopen(); }
double scale(double x, double by) { return x * by; }
C
gcc -O2 -march=x86-64-v3 -shared -fPIC -nostdlib scale.c sdk/libc.so.6 -o libscale.so
