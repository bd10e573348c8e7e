echo 'int peer_enable(void) { return 1; } int peer_disable(void) { return 0; }' > vendor.c
gcc -c vendor.c
ar rc libvendor.a vendor.o
