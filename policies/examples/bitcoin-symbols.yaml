# Replaces the ELF half of Bitcoin Core's contrib/devtools/symbol-check.py, and the search-path
# test of its contrib/guix copy. The names and numbers are that project's.
description: Release executables start on every supported distribution
vars:
  glibc: {default: 2.27, description: The Dash fork allows 2.31}
  gcc: {default: 4.8.0, description: The Dash fork allows 7.0.0}
rules:
  - id: symbol-versions
    description: A family that is not listed fails too, so libstdc++ has to be linked statically
    versions:
      max: {GLIBC: $(glibc), GCC: $(gcc), LIBATOMIC: 1.0, V: 0.5.0}
      others: deny
  - id: no-exports
    unless: {machine: riscv64}
    exports: {allow: [environ, _environ, __environ, stdin, stdout, stderr, _init, _fini]}
  - id: known-libraries
    needed:
      allow: [
        libc.so.6, libm.so.6, libpthread.so.0, librt.so.1, libdl.so.2, libgcc_s.so.1, libatomic.so.1,
        ld-linux.so.2, ld-linux-x86-64.so.2, ld-linux-armhf.so.3, ld-linux-aarch64.so.1,
        ld-linux-riscv64-lp64d.so.1, ld64.so.1, ld64.so.2,
        libfontconfig.so.1, libfreetype.so.6, libxkbcommon.so.0, libxkbcommon-x11.so.0,
        libxcb.so.1, libxcb-icccm.so.4, libxcb-image.so.0, libxcb-keysyms.so.1, libxcb-randr.so.0,
        libxcb-render.so.0, libxcb-render-util.so.0, libxcb-shape.so.0, libxcb-shm.so.0,
        libxcb-sync.so.1, libxcb-xfixes.so.0, libxcb-xinerama.so.0, libxcb-xkb.so.1]
  - id: no-search-path
    rpath: {exactly: []}
    runpath: {exactly: []}

  - id: known-machine
    description: Any other machine would escape the rules below
    machine: {allow: [x86_64, armv7l, aarch64, ppc64, ppc64le, riscv64]}
  - id: abi-x86_64
    when: {machine: x86_64}
    interpreter: {exactly: /lib64/ld-linux-x86-64.so.2}
    abi_tag: {exactly: linux-3.2.0}
  - id: abi-armv7l
    when: {machine: armv7l}
    interpreter: {exactly: /lib/ld-linux-armhf.so.3}
    abi_tag: {exactly: linux-3.2.0}
  - id: abi-aarch64
    when: {machine: aarch64}
    interpreter: {exactly: /lib/ld-linux-aarch64.so.1}
    abi_tag: {exactly: linux-3.7.0}
  - id: abi-ppc64
    when: {machine: ppc64}
    interpreter: {exactly: /lib64/ld64.so.1}
    abi_tag: {exactly: linux-3.2.0}
  - id: abi-ppc64le
    when: {machine: ppc64le}
    interpreter: {exactly: /lib64/ld64.so.2}
    abi_tag: {exactly: linux-3.10.0}
  - id: abi-riscv64
    when: {machine: riscv64}
    interpreter: {exactly: /lib/ld-linux-riscv64-lp64d.so.1}
    abi_tag: {exactly: linux-4.15.0}
