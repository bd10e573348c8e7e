description: A container image that starts, and in which every program loads.
extends: essentials
vars:
  host_libraries:
    description: Libraries that users must supply, beside the C and C++ runtime
    default: [libcuda.so.1, libnvidia-ml.so.1]
  preloaded_libraries:
    description: Shipped libraries that the host program loads before those that need them
    default: []
rules:
  - id: image-architecture
    description: The runtime picks an image by the architecture that it declares
    package: {strict: false}
  - id: image-starts
    description: The entry point exists, is executable, and has its interpreter
    entry_point: {require_image: true}
  - id: programs-load
    description: The image's own loader finds every library that a program needs, and those that wheels take for granted
    resolves:
      start_at: programs
      wheel_modules: true
      host: &supplied
        - $(host_libraries)
        # What NVIDIA's container toolkit mounts from the driver. The CUDA runtime is not among it.
        - libcuda.so.1
        - libcudadebugger.so.1
        - libnvcuvid.so.1
        - libnvoptix.so.1
        - libvdpau_nvidia.so.1
        - libEGL_nvidia.so.0
        - libGLX_nvidia.so.0
        - libGLESv1_CM_nvidia.so.1
        - libGLESv2_nvidia.so.2
        - "re:libnvidia-(ml|cfg|nscq|opencl|gpucomp|ptxjitcompiler|fatbinaryloader|allocator|compiler)\\.so\\.[0-9.]+"
        - "re:libnvidia-(pkcs11|pkcs11-openssl3|nvvm|tileiras|encode|opticalflow|fbc|ngx)\\.so\\.[0-9.]+"
        - "re:libnvidia-(eglcore|glcore|glsi|glvkspirv|tls|rtcore)\\.so\\.[0-9.]+"
  - id: libraries-load
    description: A library that no program needs may be opened by name, or never
    severity: warning
    resolves: {start_at: libraries, wheel_modules: true, host: *supplied, preloaded: $(preloaded_libraries)}
