# binaudit check -p empty-image-backend.yaml backend.tar   (from docker save; a directory works too)
description: A backend for an empty container image, as LocalAI packages tinygrad
extends: [essentials, cuda, rocm]
rules:
  - id: loader-starts
    description: The launcher starts every program through the loader in lib/
    help: Copy the loader itself, and no link to it, into lib/, and run chmod +x on it.
    contents: {kind: [library, static-executable], executable: true, require: "/lib/ld[.-]*"}

  - id: llvm-shipped
    description: tinygrad opens LLVM by name to compile for the CPU, so no file lists it as needed
    help: Copy libLLVM into lib/, and the libraries that it needs.
    contents: {require: ["/lib/libLLVM[.-]*"]}
    bundled: {require: libLLVM}

  - id: self-contained
    description: The image has no C runtime, and the launcher puts only lib/ on the library path
    help: Copy the library into lib/, under the name that is needed.
    # The image is unpacked into a directory, and its launcher runs the loader in lib/ by name.
    # Without the prefix it would be judged as a root file system, which needs /lib64/ld-linux*.
    resolves:
      prefix: /backends/tinygrad
      library_path: lib
      runtime: bundled
      symbols: certain
      roots: "libLLVM*.so"
      dlopen: ["libLLVM*", "libgcc_s*"]  # glibc opens libgcc_s by name, to end a thread

  - id: starts-without-gpu
    description: One package serves every machine, so GPU libraries are opened only once a card is found
    help: Open the library with dlopen, or install the CPU build of the package that needs it.
    needed:
      # Named one by one: libcu* would also match libcurl and libcups, and libnv* libnvme.
      deny: [libcuda, libamdhip64, libcudart, "libcublas*", "libcudnn*", "libcufft*", "libcufile*", libcupti,
             libcurand, "libcusolver*", "libcusparse*", libnccl, "libnpp*", "libnvidia-*", libnvJitLink,
             libnvjpeg, "libnvrtc*", libnvToolsExt, libnvvm]

  - id: driver-not-shipped
    description: A copy in lib/ would hide the one that comes with the host's ROCm
    help: Skip it when copying dependencies.
    bundled: {deny: [libamdhip64, libhsa-runtime64]}
