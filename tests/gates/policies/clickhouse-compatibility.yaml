# Replaces the static tests of ClickHouse's compatibility_check.py: the glibc ceilings of the copy in
# tests/ci, and the linkage tests of its successor in ci/jobs. Run it on the .deb that holds the programs.
description: ClickHouse starts on very old distributions
vars:
  programs: {default: [clickhouse, "clickhouse-*-bridge"]}
rules:
  - id: glibc-x86_64
    files: $(programs)
    when: {machine: x86_64}
    versions: {max: {GLIBC: 2.4}}  # GLIBC_PRIVATE is above every ceiling
  - id: glibc-aarch64
    files: $(programs)
    when: {machine: aarch64}
    versions: {max: {GLIBC: 2.18}}
  - id: known-machine
    files: $(programs)
    machine: {allow: [x86_64, aarch64]}
  - id: pie
    description: A library has the same ELF type, but not the flag
    files: $(programs)
    hardening: {require: pie}
    flags: {require: DF_1_PIE}
  - id: no-search-path
    files: $(programs)
    rpath: {exactly: []}
    runpath: {exactly: []}
