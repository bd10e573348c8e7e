library lib/x86_64/libengine.so
python -c 'import zipfile
with zipfile.ZipFile("app.apk", "w") as apk: apk.write("lib/x86_64/libengine.so")'
