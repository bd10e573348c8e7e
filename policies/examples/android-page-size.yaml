# Replaces tools/check_elf_alignment.sh from the Android Open Source Project's system/extras.
# Run it on an APK or a directory.
description: Native libraries load on devices with 16 KB pages
rules:
  - id: segment-alignment
    help: Link with -Wl,-z,max-page-size=16384.
    when: {machine: [aarch64, x86_64]}
    loadable: {page_size: 16KiB}
  - id: apk-alignment
    description: An uncompressed library is mapped straight from the APK
    zip_alignment: {multiple_of: 16KiB}
