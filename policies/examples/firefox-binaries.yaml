# Replaces Firefox's python/mozbuild/mozbuild/action/check_binary.py, whose limits and function names
# these are. Run it once, on the linked files and the Rust static library together.
description: Firefox loads on old systems, and its Rust code stays off the network
vars:
  os: {default: linux, choices: [linux, android]}
  stdcxx_compat: {default: on, choices: [on, off]}
  rust_library: libgkrust.a
ignore: "*clang-plugin*"
rules:
  - id: old-runtime
    when: {vars: {os: linux, stdcxx_compat: on}}
    versions:
      max: {GLIBC: 2.17, GLIBCXX: 3.4.19, CXXABI: 1.3.7, GCC: 4.8}
  - id: dynamically-linked
    unless: {kind: object}
    segments: {require: "DYNAMIC:*"}
    symbols: {count: {min: 1}}
  - id: no-text-relocations
    hardening: {require: no_textrel}
  - id: xul-segments
    files: libxul.so
    segments: {count: {min: 2, of: "LOAD:*"}}
  - id: mozglue-before-libc
    description: The first library that defines malloc supplies it
    when: {vars: {os: android}}
    needed: {require: libc.so, order: [libmozglue.so, libc.so]}
  - id: rust-stays-offline
    files: $(rust_library)/*
    imports:
      deny: [
        send, recv,
        gethostbyaddr, gethostbyaddr_r, gethostbyname, gethostbyname_r, gethostbyname2, gethostbyname2_r,
        gethostent, gethostent_r, sethostent, endhostent,
        getservbyname, getservbyport, getservent, setservent,
        getprotobyname, getprotobynumber, getprotoent, setprotoent, endprotoent]
