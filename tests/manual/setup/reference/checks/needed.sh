library sdk/libcublas.so.12
library libengine.so sdk/libcublas.so.12
