description: cuda@1, with one major version of CUDA in a process and no device code for the debugger.
extends: cuda@1
rules:
  - id: cuda-one-runtime
    description: Two copies of a CUDA library in one process do not share state
    unique:
      libraries: [libcudart, libcublas, libcublasLt, libcudnn, libcufft, libcurand, libcusolver, libcusparse,
                  libnccl, libnvrtc, libnvJitLink]
      per_process: true
  - id: cuda-one-major
    description: A process that mixes major versions needs the libraries of both, and the driver of the newer
    help: Build every part with one CUDA toolkit.
    cuda: {one_major: true}
  - id: cuda-no-debug-code
    description: nvcc -G turns off the optimisation of device code
    help: Build without -G. For a profiler, -lineinfo is enough.
    cuda: {no_debug: true}
