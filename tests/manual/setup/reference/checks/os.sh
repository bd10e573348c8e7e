library libengine.so
# Byte 7 of the header is the OS ABI, and 9 is FreeBSD.
printf '\011' | dd of=libengine.so bs=1 seek=7 conv=notrunc
