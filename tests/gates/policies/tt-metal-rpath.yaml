# Replaces tests/scripts/validate_rpath.sh in Tenstorrent's tt-metal.
description: The search path starts at $ORIGIN and names no build directory
vars:
  checkout: {description: The absolute path of the source tree}
rules:
  - id: origin-first
    search_path: {order: ["$ORIGIN*", "*"]}
  - id: no-build-paths
    search_path: {deny: ["$(checkout)*", "/tmp*", "/home*"]}
  - id: has-origin
    severity: warning
    search_path: {require: "$ORIGIN*"}
