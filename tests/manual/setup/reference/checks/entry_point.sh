mkdir root
gcc main.c -o root/serve
PYTHONPATH=$REPOSITORY python -c 'from tests.fixtures.images import image, oci
oci("app.tar", image("root", architecture="amd64", Entrypoint=["/serve"]))'
