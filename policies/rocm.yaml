description: A ROCm release that leaves the driver to the host and the toolkit to the build machine.
rules:
  - id: rocm-driver-not-shipped
    description: These libraries talk to the host's amdgpu kernel driver, and come with it
    message: holds a library of the GPU driver
    bundled: {deny: [libdrm_amdgpu, libhsakmt]}
  - id: rocm-stubs-not-shipped
    description: Stub libraries are for linking only
    message: is a stub library
    contents: {deny: ["stubs/lib*.so", "stubs/lib*.so.*"]}
  - id: rocm-toolkit-not-searched
    description: Users have no ROCm at that path, or another version
    message: looks for libraries in the build machine's ROCm
    search_path:
      deny: ["/opt/rocm*", "/opt/amdgpu*", "/*/rocm/lib*", "/*/rocm-[0-9]*", "*/stubs", "*/stubs/*"]
  - id: rocm-one-runtime
    description: Two copies of a ROCm library in one process do not share state
    unique:
      libraries: [libamdhip64, libhsa-runtime64, libamd_comgr, libhiprtc, librocblas, libhipblas, libhipblaslt,
                  libMIOpen, librccl, librocm_smi64]
