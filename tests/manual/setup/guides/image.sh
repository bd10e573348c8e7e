# An image with a stand-in loader, and a program whose library was left behind.
mkdir -p root/lib64 root/opt/app
library() { gcc -shared -fPIC -nostdlib -x c - "$@"; }
echo 'void engine_run(void) {}' | library -Wl,-soname,libengine.so.1 -o libengine.so.1
echo 'const char directories[] = "\0/lib64/\0/usr/lib64/";' |
  library -Wl,-soname,ld-linux-x86-64.so.2 -o root/lib64/ld-linux-x86-64.so.2
echo 'void engine_run(void); void _start(void) { engine_run(); }' |
  gcc -nostdlib -x c - -x none libengine.so.1 -o root/opt/app/serve
PYTHONPATH=$REPOSITORY python -c '
from tests.fixtures.images import image, oci
oci("app.tar", image("root", architecture="amd64", Entrypoint=["/opt/app/serve"]))'
