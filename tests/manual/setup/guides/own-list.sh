# Installs the example without a network. virtualenv carries a wheel of setuptools.
cp "$REPOSITORY"/examples/own-list/*.* .
wheels=$(python -c 'from virtualenv.seed.wheels.embed import BUNDLE_FOLDER; print(BUNDLE_FOLDER)')
python -m pip install -q --no-index --find-links "$wheels" --target site .
export PYTHONPATH="$PWD/site${PYTHONPATH:+:$PYTHONPATH}"

echo 'asm(".ident \"OldCC 1.0\""); void engine(void) {}' > engine.c
gcc -shared -fPIC -nostdlib engine.c -o libengine.so
