library app/libnvrtc.so.12
