# Replaces the symbol tests in PyTorch's .ci/pytorch/smoke_test/check_binary_symbols.py.
# Run it on a wheel or on an installed torch directory.
description: libtorch uses the C++11 ABI, the system's libstdc++ and one copy of cpuinfo
rules:
  - id: no-old-abi
    help: Compile everything with -D_GLIBCXX_USE_CXX11_ABI=1.
    files: lib/libtorch_cpu.so
    symbols: {deny: "re:^(c10|at|caffe2|torch)::.*std::(basic_string<|list)"}
  - id: new-abi-in-use
    description: Without this, a library with no C++ in it would pass no-old-abi
    files: lib/libtorch_cpu.so
    symbols:
      count: {min: 100, of: "re:^(c10|at|caffe2|torch)::.*std::__cxx11::(basic_string|list)"}
  - id: no-static-libstdcxx
    description: Only a copy of libstdc++ defines these functions
    files: lib/libtorch_cpu.so
    symbols: {deny: "*recursive_directory_iterator*", defined: true, binding: global, type: func}
  - id: c10-owns-cpuinfo
    files: lib/libc10.so
    unless: {machine: [s390x, ppc64le]}
    exports: {require: cpuinfo_initialize}
  - id: no-second-cpuinfo
    files: lib/*.so
    exclude: lib/libc10.so
    unless: {machine: [s390x, ppc64le]}
    exports: {deny: "cpuinfo_*"}
  - id: cpu-imports-cpuinfo
    description: A hidden copy would have state of its own
    files: lib/libtorch_cpu.so
    unless: {machine: [s390x, ppc64le]}
    imports: {require: cpuinfo_initialize}
