library sdk/libcudart.so.13
library sdk/libcublas.so.12
library app/libengine.so sdk/libcudart.so.13 sdk/libcublas.so.12
