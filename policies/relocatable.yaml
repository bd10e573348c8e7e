description: A tarball or directory that works wherever it is unpacked.
extends: essentials
vars:
  host_libraries:
    description: Libraries that users must supply, beside the C and C++ runtime
    default: [libcuda.so.1, libnvidia-ml.so.1]
  preloaded_libraries:
    description: Shipped libraries that the host program loads before those that need them
    default: []
rules:
  - id: no-absolute-paths
    description: An absolute path works only where the bundle was built or installed
    message: looks for libraries at an absolute path
    allow_for: other-systems
    search_path: {deny: "/*"}
    needed: {deny: "/*"}
  - id: dependencies-resolve
    description: Every needed library is in the bundle, where the loader will find it, and defines what is asked of it
    allow_for: other-systems
    resolves: {host: $(host_libraries), preloaded: $(preloaded_libraries), symbols: certain}
  - id: relocatable-links
    description: A link must lead to something in the bundle
    message: is a broken link
    contents: {type: dangling-link, deny: "**"}
  - id: relocatable-programs-executable
    description: A program without the execute bit cannot be started
    message: is not executable
    help: Run chmod +x on it, and pack it with a tool that keeps modes.
    contents: {kind: [executable, static-executable], executable: false, deny: "**", except: ["*.so", "*.so.*"]}
  - id: relocatable-no-absolute-hooks
    description: The loader opens an audit or filter library at that very path, on the user's machine
    message: has the loader open a library at an absolute path
    also_loaded: {deny: "/*"}
  - id: relocatable-python
    description: Python imports each extension module of a wheel, in every version that its tag promises
    when: {bundle: "*.whl"}
    python: true
