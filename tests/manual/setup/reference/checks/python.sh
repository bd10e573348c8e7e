echo 'void PyUnicode_AsUTF8AndSize(void); void PyInit_fast(void) { PyUnicode_AsUTF8AndSize(); }' > fast.c
library demo/fast.abi3.so fast.c
wheel cp39-abi3-linux_x86_64
