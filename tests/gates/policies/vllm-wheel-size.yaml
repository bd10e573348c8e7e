# Replaces vLLM's .buildkite/check-wheel-size.py. Run it on the directory that holds the wheels.
description: Each wheel is small enough to publish
vars:
  limit: 300MiB
rules:
  - id: wheel-size
    bundle_size: {max: $(limit)}
