# Asserts of a package directory what LocalAI's package-gpu-libs-cudnn_test.sh does.
description: cuDNN ships whole or not at all
vars:
  members:
    description: The libraries of the cuDNN release that is packaged
    default:
      - libcudnn
      - libcudnn_adv
      - libcudnn_cnn
      - libcudnn_engines_precompiled
      - libcudnn_engines_runtime_compiled
      - libcudnn_engines_tensor_ir
      - libcudnn_graph
      - libcudnn_heuristic
      - libcudnn_ops
rules:
  - id: cudnn-whole
    description: cuDNN opens its parts by name, and would take a missing one from the host
    family: {libraries: $(members)}

  - id: cudnn-shipped-if-opened
    description: A binary that opens cuDNN by name needs it as much as one that links to it
    when: {dlopen: "libcudnn*"}
    optional: true
    resolves: {dlopen: "libcudnn*", library_path: lib, host: libcuda}
