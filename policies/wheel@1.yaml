description: A wheel that loads on every system that its tag promises.
extends: default@1
vars:
  host_libraries:
    description: Libraries that users must supply, beside the C and C++ runtime
    default: [libcuda.so.1, libnvidia-ml.so.1]
rules:
  - id: wheel-tag
    description: pip installs the wheel on every system that its tag covers
    platform: {tag: auto, host: $(host_libraries)}
  - id: wheel-resolves
    description: Python may import any extension module first, so each must find its libraries on its own
    resolves:
      host: $(host_libraries)
      roots: ["*.cpython-*.so", "*.abi3.so", "*.pypy*.so"]
