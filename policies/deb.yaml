description: A Debian package that loads once it is installed with its dependencies.
extends: essentials
vars:
  host_libraries:
    description: Libraries that users must supply, beside the C and C++ runtime
    default: [libcuda.so.1, libnvidia-ml.so.1]
  preloaded_libraries:
    description: Shipped libraries that the host program loads before those that need them
    default: []
rules:
  - id: deb-metadata
    description: The package manager installs it wherever its architecture and dependencies allow
    package: {strict: false, glibc: true}
  - id: deb-resolves
    description: Each needed library is shipped where the system's loader finds it, or comes from a dependency
    allow_for: other-systems
    resolves:
      host: $(host_libraries)
      preloaded: $(preloaded_libraries)
      dependencies: true
      out_of_reach: warn-for-plugins
