description: The essentials, and a warning of absolute search paths. An ordinary build passes.
extends: essentials@1
rules:
  - id: search-path-absolute
    severity: warning
    description: An absolute entry is often left over from the build machine
    search_path: {deny: "/*"}
