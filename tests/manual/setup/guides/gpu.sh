# A library with two fat binaries, of which one lacks sm_90.
mkdir lib
PYTHONPATH=$REPOSITORY python -c '
from tests.fixtures.devices import embedding, fat_binary
print(embedding(fat_binary("sm_80", "sm_90"), fat_binary("sm_80")))' > engine.c
gcc -shared -fPIC -nostdlib engine.c -o lib/libengine.so
