mkdir lib
library() { gcc -shared -fPIC -nostdlib -fno-builtin -x c - "$@"; }
echo 'void vendor(void) {}' | library -Wl,-z,execstack -o lib/libvendor.so
echo 'void strcpy(void); void engine(void) { strcpy(); }' | library -o lib/libengine.so
echo 'void strcat(void); void plugin(void) { strcat(); }' | library -o libplugin.so
