description: A jar whose native libraries are what their directories say.
extends: essentials
vars:
  host_libraries:
    description: Libraries that users must supply, beside the C and C++ runtime
    default: [libcuda.so.1, libnvidia-ml.so.1]
  preloaded_libraries:
    description: Shipped libraries that the host program loads before those that need them
    default: []
rules:
  - id: jar-platform
    description: The jar's loader chooses a library by the name of its directory
    package: {strict: false, paths: true, same_exports: "Java_*"}
  - id: jar-resolves
    on_unknown: warn
    description: Java code may unpack and load the libraries in any order, so only what fails anyway counts
    allow_for: other-systems
    resolves:
      host: $(host_libraries)
      preloaded: $(preloaded_libraries)
      not_shipped: pass
      out_of_reach: pass
