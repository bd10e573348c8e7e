# binaudit check -p flavoured-wheel.yaml --var flavour=cuda dist/*.whl
description: One wheel in CPU, CUDA and ROCm flavours, as MLC LLM builds
extends: [wheel, cuda, rocm]
vars:
  flavour:
    description: The flavour that is being checked
    choices: [cpu, cuda, rocm]
  cuda_gpus:
    description: The cards of the CUDA flavour, also as CMake or PyTorch lists them
    default: [sm_80, sm_90, sm_100, sm_120]
  rocm_gpus:
    description: The cards of the ROCm flavour
    default: [gfx90a, gfx942, gfx1100]
  common_host:
    description: What other wheels and the system supply to every flavour
    default: [libtvm, libtvm_runtime, libtvm_ffi, libvulkan]
  cuda_host:
    description: What users of the CUDA flavour install
    default: [libcuda, libcudart, libnvrtc, libcublas, libcublasLt]
  rocm_host:
    description: What users of the ROCm flavour install
    default: [libamdhip64, libhsa-runtime64, librocm_smi64, librccl]
rules:
  - id: common-not-bundled
    description: A second TVM has its own registry of functions, and the Vulkan loader belongs to the system
    help: Run auditwheel repair with --exclude 'NAME.so*'.
    bundled: {deny: $(common_host)}

  - id: cuda-not-bundled
    description: The wheel shares the user's CUDA with the other packages in the process
    help: Run auditwheel repair with --exclude 'NAME.so*'.
    when: {vars: {flavour: cuda}}
    bundled: {deny: $(cuda_host)}

  - id: rocm-not-bundled
    description: The wheel shares the user's ROCm with the other packages in the process
    help: Run auditwheel repair with --exclude 'NAME.so*'.
    when: {vars: {flavour: rocm}}
    bundled: {deny: $(rocm_host)}

  # One host list serves all flavours, since the last two rules keep them apart.
  - {id: wheel-tag, severity: off}
  - {id: wheel-resolves, severity: off}
  - id: everything-else-bundled
    description: Any other library is allowed by the wheel's tag, or is in the wheel where the loader finds it
    help: Build in the manylinux image of the tag, and run auditwheel repair.
    platform: {tag: auto, libraries: runtime, cpu: false, host: &host [$(common_host), $(cuda_host), $(rocm_host)]}
    resolves: {host: *host, symbols: certain}

  - id: cuda-architectures
    description: The wheel has CUDA kernels, and every one runs on each card
    when: {vars: {flavour: cuda}}
    runs_on: {gpus: $(cuda_gpus)}

  - id: rocm-architectures
    description: The wheel has HIP kernels, and every one runs on each card
    when: {vars: {flavour: rocm}}
    runs_on: {gpus: $(rocm_gpus)}

  # Libraries are named one by one: libcu* would also match libcurl, and libroc* librocksdb.
  - id: cuda-only-in-its-flavour
    description: The CPU and ROCm flavours load on a machine without CUDA
    help: Build each flavour in a fresh directory, with USE_CUDA off for this one.
    unless: {vars: {flavour: cuda}}
    needed:
      deny: &cuda [$(cuda_host), "libcudnn*", "libcufft*", libcurand, "libcusolver*", "libcusparse*", libnccl,
                   "libnvidia-*", libnvJitLink, "libnvshmem*", libnvToolsExt]
    bundled: {deny: *cuda}
    gpu: {deny: ["sm_*", "compute_*", "lto_*"]}

  - id: rocm-only-in-its-flavour
    description: The CPU and CUDA flavours load on a machine without ROCm
    help: Build each flavour in a fresh directory, with USE_ROCM off for this one.
    unless: {vars: {flavour: rocm}}
    needed:
      deny: &rocm [$(rocm_host), libamd_comgr, "libhipblas*", libhipfft, libhiprand, "libhiprtc*", libhipsolver,
                   "libhipsparse*", libMIOpen, librocblas, librocfft, librocrand, librocsolver, librocsparse]
    bundled: {deny: *rocm}
    gpu: {deny: "gfx*"}
