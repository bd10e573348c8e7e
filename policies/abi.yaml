description: A release on which the programs that were linked against the last one still run. It needs --against.
vars:
  headers:
    description: The public headers. By default those that the last release ships, or all
    default: []
  types:
    description: Whether to compare types too, which needs debug information
    default: true
rules:
  - id: abi-compatible
    description: Users replace a library without linking their programs again
    compatible:
      headers: $(headers)
      types: $(types)
