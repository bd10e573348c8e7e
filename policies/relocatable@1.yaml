description: A tarball or directory that works wherever it is unpacked.
extends: essentials@1
vars:
  host_libraries:
    description: Libraries that users must supply, beside the C and C++ runtime
    default: [libcuda.so.1, libnvidia-ml.so.1]
rules:
  - id: no-absolute-paths
    description: An absolute path works only where the bundle was built or installed
    search_path: {deny: "/*"}
    needed: {deny: "/*"}
  - id: dependencies-resolve
    description: Every needed library is in the bundle, where the loader will find it
    resolves: {host: $(host_libraries)}
