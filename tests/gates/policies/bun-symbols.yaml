# Replaces the Linux tests in Bun's test/js/bun/symbols.test.ts.
# Run it on the directory that holds the executable and any library that ships with it.
description: Bun starts on old and on minimal distributions
rules:
  - id: old-glibc
    description: Distributions as old as CentOS 7 have no later version
    help: Wrap the function at link time, and forward to its older version.
    versions: {max: {GLIBC: 2.17}}
  - id: no-libatomic
    description: Minimal images do not have it
    help: Link libatomic statically.
    needed: {deny: libatomic}
  - id: whole-closure
    description: A library that is not here could bring in libatomic unseen
    resolves: true
