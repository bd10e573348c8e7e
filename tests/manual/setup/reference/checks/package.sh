library usr/lib/libengine.so
echo 2.0 > debian-binary
printf 'Package: app\nVersion: 1.0\nArchitecture: arm64\n' > control
tar czf control.tar.gz ./control
tar czf data.tar.gz ./usr
ar rcS app_1.0_arm64.deb debian-binary control.tar.gz data.tar.gz
