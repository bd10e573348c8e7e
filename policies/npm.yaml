description: An npm package whose addons and programs run where npm installs it.
extends: essentials
vars:
  host_libraries:
    description: Libraries that users must supply, beside the C and C++ runtime
    default: [libcuda.so.1, libnvidia-ml.so.1]
  preloaded_libraries:
    description: Shipped libraries that the host program loads before those that need them
    default: []
rules:
  - id: npm-platform
    description: npm and the package's loader choose a file by what the package and its directory declare
    package: {strict: false, paths: true, system: true}
  - id: npm-resolves
    description: Node.js opens each addon on its own, and gives it only its own symbols
    allow_for: other-systems
    resolves:
      host: $(host_libraries)
      preloaded: $(preloaded_libraries)
      roots: "*.node"
      symbols: certain
      dependencies: true
  - id: npm-addons-register
    description: Node.js refuses an addon that does not register itself
    message: is not a Node.js addon
    help: Use NAPI_MODULE or NODE_MODULE in it, and do not hide or drop the function that this defines.
    files: "*.node"
    optional: true
    unless: {imports: [napi_module_register, node_module_register]}
    exports: {require: "*_register_module_v*"}
  - id: npm-links
    description: npm installs no symbolic link
    message: is a symbolic link
    help: Ship the file itself.
    contents: {type: link, deny: "*.node"}
  - id: npm-programs-executable
    severity: warning
    description: npm makes only the programs in package.json's bin executable
    message: is not executable
    help: Run chmod +x on it, unless package.json's bin names it or the package does that itself.
    contents: {kind: [executable, static-executable], executable: false, deny: "**/bin/*"}
