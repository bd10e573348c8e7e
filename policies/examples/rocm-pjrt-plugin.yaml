# binaudit check -p rocm-pjrt-plugin.yaml --var program=bin/server --var rocm_gpus=gfx942 dist/
#
#   bin/server                     opens the plugin only where there is an AMD card
#   sandbox/lib/libpjrt_rocm.so    with ROCm's libraries beside it
#   sandbox/lib/hipblaslt/library/, sandbox/lib/rocblas/library/
description: A program with a ROCm PJRT plugin and the plugin's data, as ZML loads it
extends: [relocatable, rocm]
vars:
  host_libraries: []
  rocm_gpus:
    description: The cards that the release is for
    default: [gfx90a, gfx942, gfx1100]
  program:
    description: The host program's path in the bundle
    default: "bin/*"
rules:
  - id: program-and-plugin-shipped
    description: The release holds the host program, and the plugin in the directory that is the root of ROCm
    help: Add the missing one to the package, or change the variable `program`.
    contents: {require: [/$(program), sandbox/lib/libpjrt_rocm.so]}
    bundled: {require: libpjrt_rocm}

  - id: plugin-entry-point
    description: The host program looks up this one function
    help: Declare it extern "C" with default visibility, and list it under `global` in the version script.
    files: libpjrt_rocm.so
    optional: true  # the rule above reports a missing plugin
    exports: {require: GetPjrtApi}

  - id: plugin-kernels
    description: The plugin's own kernels run on each card
    files: libpjrt_rocm.so
    optional: true
    runs_on: {gpus: $(rocm_gpus)}

  # The built-in asks for the kernels of each card. These files belong to no card.
  - id: kernel-data-shipped
    description: hipBLASLt and rocBLAS read these on first use, so no linker or loader misses them
    help: Copy lib/hipblaslt/library and lib/rocblas/library from ROCm along with the libraries.
    contents:
      require:
        - hipblaslt/library/hipblasltExtOpLibrary.dat
        - hipblaslt/library/TensileManifest.txt
        - rocblas/library/TensileManifest.txt

  - id: kernel-data-whole
    description: A failed download or a full disk leaves the names and nothing in them
    help: Copy the directory from ROCm again.
    contents: {type: empty-file, deny: ["hipblaslt/library/**", "rocblas/library/**"]}

  - {id: dependencies-resolve, severity: off}  # the next rule asks more
  - id: dependencies-in-bundle
    description: The machine supplies only the C and C++ runtime
    help: Copy the library beside the plugin, and give whatever needs it a RUNPATH that leads there from $ORIGIN.
    # ROCm opens these by name, and would take a missing one from the machine.
    resolves: {roots: libpjrt_rocm.so, symbols: certain, dlopen: ["libamd_comgr*", "libhipblaslt*", "libhiprtc*"]}

  - id: host-without-rocm
    description: The host program and its own libraries start on a machine with another vendor's card, or none
    help: Reach ROCm only through the plugin, and open the plugin with dlopen instead of linking to it.
    exclude: ["sandbox/**", libpjrt_rocm.so]
    needed:
      # Named one by one: libroc* would also match librocksdb, and libamd* SuiteSparse's libamd.
      deny: [libpjrt_rocm, libamdhip64, libamd_comgr, libamd_smi, libdrm_amdgpu, "libhipblas*", libhipfft,
             libhiprand, "libhiprtc*", libhipsolver, "libhipsparse*", "libhsa-*", libhsakmt, libMIOpen, librccl,
             librocblas, librocfft, "librocm[-_]*", "librocprofiler*", librocrand, librocsolver, librocsparse,
             "libroctracer*", "libroctx*"]
