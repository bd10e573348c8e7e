# Replaces the SONAME test of Android's check_elf_file.py. Run it on the installed libraries.
description: Each library is installed under its SONAME
rules:
  - id: soname-is-file-name
    installed_name: {links: false}
