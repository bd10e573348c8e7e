# One module needs a library from a declared dependency, and another a library that nothing supplies.
mkdir -p tensor/tensor/lib ops/ops dist
library() { gcc -shared -fPIC -nostdlib -x c - -x none "$@"; }
echo 'void tensor_add(void) {}' | library -Wl,-soname,libtensor.so -o tensor/tensor/lib/libtensor.so
echo 'void tensor_add(void); void PyInit__ops(void) { tensor_add(); }' |
  library tensor/tensor/lib/libtensor.so -o ops/ops/_ops.cpython-312-x86_64-linux-gnu.so
echo 'void SQLConnect(void) {}' | library -Wl,-soname,libodbc.so.2 -o libodbc.so.2
echo 'void SQLConnect(void); void PyInit__odbc(void) { SQLConnect(); }' |
  library libodbc.so.2 -o ops/ops/_odbc.cpython-312-x86_64-linux-gnu.so
PYTHONPATH=$REPOSITORY python -c '
from tests.fixtures.workspace import wheel, write, zip_of
tag = "cp312-cp312-manylinux_2_28_x86_64"
wheel("tensor", tag="manylinux_2_28_x86_64", name="tensor")
write("ops/ops-1.0.dist-info/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n")
write("ops/ops-1.0.dist-info/METADATA", "Name: ops\nRequires-Dist: tensor\n")
zip_of(f"dist/ops-1.0-{tag}.whl", "ops")'
