# Replaces the ELF half of Chromium's check_static_initializers.py.
description: No new code runs before main
vars:
  allowed: {description: The file that lists the initializers that chrome may have}
  expected_count: {description: The most initializers that a library may have}
rules:
  - id: listed-initializers
    files: chrome
    initializers: {allow: "file:$(allowed)"}
  - id: few-initializers
    description: This needs no names, so the libraries may be stripped
    files: "lib*.so"
    initializers: {count: {max: $(expected_count)}}
