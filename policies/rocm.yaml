description: A ROCm release that leaves the driver to the host and the toolkit to the build machine.
vars:
  rocm_gpus:
    description: The AMD cards for which a shipped rocBLAS or hipBLASLt must have kernel data
    default: any
rules:
  - id: rocm-driver-not-shipped
    description: A release that uses the host's ROCm must use the libraries through which that reaches the kernel driver
    message: holds a library of the GPU driver
    unless: {soname: [libhsa-runtime64, libamdhip64]}  # it brings its own ROCm, as PyTorch does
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
      per_process: true
  - id: rocm-complete
    description: HIP opens comgr by name, and rocBLAS and hipBLASLt read their kernels from files
    together: {toolkit: rocm, gpus: $(rocm_gpus)}
