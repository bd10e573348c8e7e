# What a vendor's library opens at run time, where no linker or packaging tool sees it.
#
#   library, major   the row is for this library, with this number after `.so`
#   opens            libraries without which it fails
#   may_open         libraries that only some of its functions need
#   same_major       they have its number after `.so`
#   holds_names      their whole names are among its strings
#   own_copy         no dependency's copy will do, since it must be of the very same release
#   kernels          the directory of its kernel data, as a glob
#   no_kernels_for   cards that it does not support
#   optional_for     a library that links it, and works on when it has no kernel data

cuda:
  - library: libnvrtc
    opens: [libnvrtc-builtins]
    same_major: true
    holds_names: true
    own_copy: true
    source: the files and strings of the wheel nvidia-cuda-nvrtc-cu12 12.9.86
  - library: libnvrtc.alt
    opens: [libnvrtc-builtins.alt]
    same_major: true
    holds_names: true
    own_copy: true
    source: the same wheel
  - library: libcudnn
    major: 8
    opens: [libcudnn_ops_infer, libcudnn_cnn_infer]
    may_open: [libcudnn_adv_infer, libcudnn_ops_train, libcudnn_cnn_train, libcudnn_adv_train]
    same_major: true
    source: cuDNN 8's error "Could not load library", as in github.com/SYSTRAN/faster-whisper/issues/516
  - library: libcudnn
    major: 9
    opens: [libcudnn_graph, libcudnn_ops, libcudnn_cnn, libcudnn_heuristic,
            libcudnn_engines_precompiled, libcudnn_engines_runtime_compiled]
    may_open: [libcudnn_adv]
    same_major: true
    source: cuDNN 9's error "Unable to load any of", as in github.com/OpenNMT/CTranslate2/issues/1826

rocm:
  - library: libamdhip64
    opens: [libamd_comgr]
    holds_names: true
    source: Comgr::LoadLib in ROCclr's comgrctx.cpp
  - library: libhiprtc
    opens: [libamd_comgr]
    holds_names: true
    source: the same function, since hipRTC is built on ROCclr
  - library: librocblas
    kernels: "*/rocblas/*library/*"
    source: TensileHost::initialize in rocBLAS's library/src/tensile_host.cpp
  - library: libhipblaslt
    kernels: "*/hipblaslt/*library/*"
    no_kernels_for: ["gfx8??", gfx900, gfx906, "gfx10??"]
    optional_for: librocblas
    source: hipBLASLt's search for hipblaslt/library beside itself
