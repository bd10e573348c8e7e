# Replaces the checks in LocalAI's backend/cpp/audio-cpp/package.sh. Run it on the package directory.
description: The package runs in an image that holds nothing else, not even a C library
vars:
  cpu_variants: {default: yes, choices: [yes, no], description: Whether the build made ggml's CPU backends}
  driver: {default: [libcuda, "libnvidia-*"], description: What the host's GPU driver supplies}
rules:
  - id: self-contained
    resolves:
      runtime: bundled
      library_path: [lib, .]
      roots: /*.so
      host: $(driver)
  - id: driver-not-bundled
    description: The driver has to match the host's kernel module
    bundled: {deny: $(driver)}
  - id: layout
    description: The server looks for its assets beside the loader that started it
    contents: {require: [/grpc-server, /ld.so, /assets]}
  - id: cpu-backends-at-root
    description: ggml finds its backends by listing the loader's directory
    when: {vars: {cpu_variants: yes}}
    contents: {require: /libggml-cpu-*.so}
