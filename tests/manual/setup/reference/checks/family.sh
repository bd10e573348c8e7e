library app/libcudnn.so.9.1.0
library app/libcudnn_ops.so.9.1.0
