# binaudit check -p cuda-sidecar-wheel.yaml dist/*.whl
description: A CPU wheel whose CUDA support is one library that is loaded on demand, as Apache TVM ships
extends: [wheel, cuda]
vars:
  host_libraries: [libcuda.so.1, libcudart]
  sidecar:
    description: The sidecar's name, without .so
    default: libtvm_runtime_cuda
rules:
  - id: sidecar-shipped
    description: Without the sidecar, the wheel installs and imports but finds no GPU
    help: Build the CUDA runtime library and copy it in before the wheel is packed.
    contents: {require: $(sidecar).so}
    bundled: {require: $(sidecar)}

  # The next three are `optional` because sidecar-shipped already reports a missing sidecar.
  - id: sidecar-needs-driver
    description: A sidecar that does not need the host's driver was built without CUDA, or against a private copy
    help: Link with -lcuda, and run auditwheel repair with --exclude libcuda.so.1.
    files: $(sidecar).so
    optional: true
    needed: {require: libcuda.so.1}

  - id: sidecar-runpath
    description: The sidecar finds the CPU runtime beside itself, and searches no directory of the build machine
    help: Run patchelf --set-rpath '$ORIGIN' on it.
    files: $(sidecar).so
    optional: true
    runpath: {exactly: $ORIGIN}

  - id: sidecar-stays-light
    description: The sidecar loads where there is no cuBLAS, cuDNN, NCCL, NVTX or LLVM
    help: Turn that feature off in the sidecar's build.
    files: $(sidecar).so
    optional: true
    needed: {deny: ["libcublas*", "libcudnn*", libnccl, libnvToolsExt, "libnvtx*", "libLLVM*"]}

  - id: sidecar-no-device-code
    description: Kernels are compiled on the user's machine, so the wheel is tied to no GPU architecture
    help: Leave the .cu sources out of the build.
    gpu: {exactly: []}

  - id: cpu-libraries-without-cuda
    description: Every other library loads on a machine without CUDA or ROCm
    help: Move the code to the sidecar, and open the sidecar with dlopen instead of linking to it.
    exclude: $(sidecar).so
    needed:
      # Named one by one: libcu* would also match libcurl and libcups, and libnv* libnvme.
      deny: [$(sidecar), libcuda, libcudart, "libcublas*", "libcudnn*", "libcufft*", "libcufile*", libcupti,
             libcurand, "libcusolver*", "libcusparse*", "libcutensor*", libnccl, "libnpp*", "libnvidia-*",
             libnvJitLink, libnvjpeg, "libnvrtc*", "libnvshmem*", libnvToolsExt, "libnvtx*",
             libamdhip64, "libhip*", "libhsa-*", "libroc[bfrs]*"]
