# Replaces ONNX Runtime's check_build_binary_size.py.
description: The library stays small. Its sections are summed, since a file grows in steps of 4 KB
vars:
  threshold: {description: The most bytes that all sections may have together}
rules:
  - id: section-sizes
    files: libonnxruntime.so
    size: {max: $(threshold), sections: "*"}
