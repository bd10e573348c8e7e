description: A wheel that loads on every system that its tag promises.
extends: essentials
vars:
  host_libraries:
    description: Libraries that users must supply, beside the C and C++ runtime
    default: [libcuda.so.1, libnvidia-ml.so.1]
  preloaded_libraries:
    description: Shipped libraries that the host program loads before those that need them
    default: []
rules:
  - id: search-path-absolute
    severity: warning
    description: An absolute entry is often left over from the build machine
    message: looks for libraries at an absolute path
    allow_for: [build-tree, own-directories, other-systems]
    unless: {format: image}
    search_path: {deny: "/*"}
  - id: wheel-tag
    description: pip installs the wheel on every system that its tag covers
    allow_for: other-systems
    platform: {tag: auto, host: $(host_libraries), libraries: runtime, cpu: false}
  - id: wheel-resolves
    description: Each module and program must find its libraries and symbols, whichever is loaded first
    allow_for: other-systems
    resolves:
      host: $(host_libraries)
      preloaded: $(preloaded_libraries)
      roots: ["*.cpython-*.so", "*.abi3*.so", "*.pypy*.so"]
      symbols: certain
      dependencies: true
  - id: wheel-links
    description: pip installs a symbolic link as a text file
    message: is a symbolic link
    help: Ship the file itself under the name that is needed.
    contents: {type: dangling-link, deny: "**"}
  - id: wheel-programs-executable
    description: A program without the execute bit cannot be started
    message: is not executable
    help: Run chmod +x on it, and pack it with a tool that keeps modes.
    contents: {kind: [executable, static-executable], executable: false, deny: "**", except: ["*.so", "*.so.*"]}
  - id: wheel-no-absolute-hooks
    description: The loader opens an audit or filter library at that very path, on the user's machine
    message: has the loader open a library at an absolute path
    also_loaded: {deny: "/*"}
  - id: wheel-python
    description: Python imports each extension module of a wheel, in every version that its tag promises
    python: true
