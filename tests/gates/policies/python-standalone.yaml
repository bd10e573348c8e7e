# Replaces two tests of python-build-standalone's src/validation.rs. Run it on the archives.
description: No link dangles, and each archive is for the machine that its name gives
vars:
  machine:
    from_bundle: 're:-(\w+)-unknown-linux'
    map: {"x86_64_v?": x86_64, armv7: armv7l, riscv64gc: riscv64}
rules:
  - id: no-dangling-links
    contents: {type: dangling-link, deny: "**"}
  - id: machine-of-the-triple
    machine: {allow: $(machine)}
