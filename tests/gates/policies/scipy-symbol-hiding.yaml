# Replaces SciPy's tools/check_pyext_symbol_hiding.sh.
description: An extension module exports its entry point and nothing else
rules:
  - id: one-export
    files: 're:\.so$'  # the glob *.so would take in libgfortran.so.5 as well
    exclude: libspecial_error.so
    exports: {count: {min: 1, max: 1}}
