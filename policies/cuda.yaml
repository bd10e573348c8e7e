description: A CUDA release that leaves the driver to the host and the toolkit to the build machine.
rules:
  - id: cuda-driver-not-shipped
    description: The driver must match the host's kernel module, and its link stub cannot run at all
    message: holds a library of the GPU driver
    help: Leave it out; for a wheel, name it to auditwheel repair, as in --exclude 'libcuda.so*'.
    exclude: ["**/stubs/lib*.so", "**/stubs/lib*.so.*"]  # the next rule reports these
    bundled:
      deny: [libcuda, libcudadebugger, "libnvidia-*", libnvcuvid, libnvoptix]
      except: ["libnvidia-container*"]
  - id: cuda-stubs-not-shipped
    description: The toolkit's stubs are for linking only
    message: is a stub library
    contents: {deny: ["stubs/lib*.so", "stubs/lib*.so.*"]}
  - id: cuda-toolkit-not-searched
    description: Users have no toolkit at that path, or another version; a stubs directory hides the driver
    message: looks for libraries in the build machine's CUDA
    search_path:
      deny: ["/usr/local/cuda*", "/opt/cuda*", "/opt/nvidia/*", "/*/cuda/lib*", "/*/cuda-[0-9]*",
             "/*/targets/*-linux/lib*", "*/stubs", "*/stubs/*"]
  - id: cuda-one-runtime
    description: Two copies of a CUDA library in one process do not share state
    unique:
      libraries: [libcudart, libcublas, libcublasLt, libcudnn, libcufft, libcurand, libcusolver, libcusparse,
                  libnccl, libnvrtc, libnvJitLink]
      per_process: true
  - id: cuda-one-major
    description: A process that mixes major versions needs the libraries of both, and the driver of the newer
    help: Build every part with one CUDA toolkit.
    exclude: "**/cupti*/*"  # a profiler picks one such directory at run time, as triton's does
    cuda: {one_major: true}
  - id: cuda-complete
    description: NVRTC and cuDNN open their other parts by name, so packaging tools leave those behind
    together: {toolkit: cuda}
  - id: cuda-no-debug-code
    description: nvcc -G turns off the optimisation of device code
    help: Build without -G. For a profiler, -lineinfo is enough.
    cuda: {no_debug: true}
