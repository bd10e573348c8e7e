# Replaces envoy_static_test.sh, pie_test.sh, build_id_test.sh and fips_check.sh in Envoy's test/exe.
# Run it on the directory that holds the executable and any library that ships with it.
description: Envoy is a stamped PIE that carries its own C++ runtime
vars:
  build_id_file: {description: The generated file that holds the expected build ID}
  fips: {default: no, choices: [yes, no]}
rules:
  - id: static-cxx-runtime
    needed: {deny: ["libc++*", libstdc++, "libgcc*"]}
  - id: whole-closure
    description: A library that is not here could bring in the C++ runtime unseen
    resolves: true
  - id: pie
    hardening: {require: pie}
  - id: build-id
    files: envoy-static
    build_id: {exactly: "file:$(build_id_file)", allow: "re:^[0-9a-f]{40}$"}
  - id: fips-module
    files: envoy-static
    when: {vars: {fips: yes}}
    symbols: {require: BORINGSSL_bcm_text_start}
