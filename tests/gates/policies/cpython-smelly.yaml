# Replaces CPython's Tools/build/smelly.py.
description: Global functions and constants start with Py or _Py; writable variables need not
vars:
  # The sections for which nm prints D or B.
  writable: [.data, ".data.*", .bss, ".bss.*", ".tdata*", ".tbss*"]
rules:
  - id: static-library
    description: Hidden symbols count too, since they clash in a static link
    files: "libpython*.a/*"
    symbols:
      allow: ["Py*", "_Py*"]
      defined: true
      binding: [global, weak, unique]
      except_section: $(writable)
  - id: shared-libraries
    files: "*.so"
    exports:
      allow: ["Py*", "_Py*", _init, _fini]
      except_section: $(writable)
