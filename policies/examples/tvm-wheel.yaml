# Replaces Apache TVM's ci/scripts/package/validate_wheel_elf.py. Run it on the repaired wheel.
description: TVM's libraries find each other, and leave LLVM and tvm-ffi out
rules:
  - id: runtime-shipped
    contents: {require: /tvm/lib/libtvm_runtime.so}
  - id: not-shipped
    description: tvm-ffi has a wheel of its own, and LLVM is linked statically
    contents: {deny: ["libtvm_ffi*.so*", "libLLVM*.so*"]}
  - id: no-shared-llvm
    needed: {deny: "libLLVM*"}
  - id: origin-for-siblings
    files: /tvm/lib/*
    when: {needed: "re:^libtvm(?!_ffi)"}
    search_path: {require: $ORIGIN}
  - id: siblings-resolve
    files: /tvm/lib/*
    resolves:
      roots: /tvm/lib/*
      host: [libtvm_ffi.so, "re:^(?!libtvm)"]  # only TVM's own libraries have to be in the wheel
      use_shipped: true  # but whatever is there must be the copy that loads
  - id: one-copy
    description: With a second copy, the search path could lead to the wrong one
    unique: {libraries: "libtvm*"}
