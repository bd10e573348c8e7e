# Replaces LocalAI's scripts/build/check-nccl-bundle.sh. Run it on the package directory.
description: NCCL is linked where it can be, and shipped where it is linked
vars:
  nccl_header: {choices: [present, absent], description: Whether the builder has nccl.h}
rules:
  - id: is-a-backend
    description: A package without NCCL meets neither condition below, and a run must apply some rule
    contents: {require: /llama-cpp-*}
  - id: nccl-shipped
    when: {needed: libnccl}
    contents: {require: /lib/libnccl.so.2*}
  - id: nccl-linked
    description: Without NCCL, ggml takes a slower path and says nothing
    files: /lib/libggml-cuda.so
    optional: true
    when: {vars: {nccl_header: present}}
    needed: {require: libnccl}
