echo '#include <sys/random.h>
long seed(char *bytes) { return getrandom(bytes, 16, 0); }' > seed.c
library demo/libseed.so seed.c -lc
wheel py3-none-manylinux_2_17_x86_64
