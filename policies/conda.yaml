description: A conda package that loads in an environment with its dependencies.
extends: essentials
vars:
  host_libraries:
    description: Libraries that users must supply, beside the C and C++ runtime
    default: [libcuda.so.1, libnvidia-ml.so.1]
  preloaded_libraries:
    description: Shipped libraries that the host program loads before those that need them
    default: []
rules:
  - id: conda-metadata
    description: conda installs the package by its subdir, and with the packages in depends
    package: {strict: false, glibc: true, dependencies: true}
  - id: conda-resolves
    description: The loader finds an environment's libraries only through each file's search path
    allow_for: other-systems
    resolves:
      host: $(host_libraries)
      preloaded: $(preloaded_libraries)
      symbols: certain
      self_contained: "*.so.*"
      except: "ps_*"  # a debugger defines these for glibc's libthread_db
      dependencies: true
      out_of_reach: warn-for-plugins
