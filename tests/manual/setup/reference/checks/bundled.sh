library demo/libcuda-984fdb42.so.1
wheel py3-none-linux_x86_64
