library system/libgomp.so.1
library app/libgomp-a34b3233.so.1
library app/libengine.so system/libgomp.so.1
