description: wheel@1, with sound Python modules, imports, links and programs.
extends: wheel@1
vars:
  preloaded_libraries:
    description: Shipped libraries that the host program loads before those that need them
    default: []
rules:
  - id: wheel-resolves
    description: Python may import any extension module first, so each must find its libraries and symbols on its own
    resolves:
      host: $(host_libraries)
      preloaded: $(preloaded_libraries)
      roots: ["*.cpython-*.so", "*.abi3.so", "*.pypy*.so"]
      symbols: certain
  - id: wheel-links
    description: pip installs a symbolic link as a text file
    contents: {type: dangling-link, deny: "**"}
  - id: wheel-programs-executable
    description: A program without the execute bit cannot be started
    help: Run chmod +x on it, and pack it with a tool that keeps modes.
    contents: {kind: [executable, static-executable], executable: false, deny: "**", except: ["*.so", "*.so.*"]}
  - id: wheel-no-absolute-hooks
    description: The loader opens an audit or filter library at that very path, on the user's machine
    also_loaded: {deny: "/*"}
  - id: wheel-python
    description: Python imports each extension module of a wheel, in every version that its tag promises
    python: true
