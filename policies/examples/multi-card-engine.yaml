# binaudit check -p multi-card-engine.yaml --var cards=2 --var cards=8 --var arch=90 dist/
description: An engine that splits a model over several cards, and never lets one card reach into another
extends: [relocatable, cuda]
vars:
  cards:
    description: The card counts to release; each has its own program, split-N
    default: [2, 4]
  arch:
    description: The one architecture that this release is for, as a number
    default: 86
rules:
  - id: engines-shipped
    description: Each card count has its dynamically linked program
    help: Build and install the missing split-N, or change the variable `cards`.
    contents: {require: split-$(cards), kind: executable}

  # `calls`, because nvcc links the runtime statically by default, and then nothing shows in `imports`.
  # NVIDIA's libraries name these functions whether or not the engine uses them.
  - id: no-peer-access
    description: Neither an engine nor its own libraries can call a peer function of the runtime or driver API
    help: Copy through host memory instead.
    exclude: &nvidia [libcudart.so, libcublas.so, libcublasLt.so]
    calls:
      deny: ["cuda*Peer*", "cu[A-Z]*Peer*", cudaDeviceGetP2PAttribute, cuDeviceGetP2PAttribute]
      strict: true  # a stripped file is unknown, unless --debug gives its names back

  - id: runpath-origin
    description: An engine looks for libraries beside itself, wherever it is unpacked
    help: Link with -Wl,--enable-new-dtags,-rpath,'$ORIGIN' and no other -rpath.
    files: split-$(cards)
    optional: true  # engines-shipped reports one that is missing
    runpath: {exactly: $ORIGIN}

  - id: shared-cuda-libraries
    description: The engines share one CUDA runtime and one cuBLAS
    help: Link with nvcc -cudart shared -lcublas.
    files: split-$(cards)
    optional: true  # engines-shipped reports one that is missing
    needed: {require: [libcudart, libcublas]}

  - id: one-architecture
    description: Other targets add size, and are not tested
    help: Compile with a single -arch=sm_NN.
    files: split-$(cards)
    optional: true  # engines-shipped reports one that is missing
    gpu: {exactly: sm_$(arch), except: compute_$(arch)}

  - id: kernels-run
    description: Every kernel of the engines and their own libraries is compiled for that architecture
    exclude: *nvidia
    runs_on: {gpus: $(arch), native: true}
