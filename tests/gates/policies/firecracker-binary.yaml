# Replaces Firecracker's tests/integration_tests/functional/test_binary.py, whose section names these are.
description: The release is static, can be debugged, and has no GDB server
rules:
  - id: static
    files: firecracker
    kind: {allow: static-executable}
  - id: debug-info
    files: firecracker.debug
    sections:
      require: [.debug_abbrev, .debug_aranges, .debug_frame, .debug_info, .debug_line, .debug_ranges, .debug_str]
  - id: no-gdb
    files: firecracker
    symbols: {deny: "*gdb*", demangled: true}
