description: A release on which the programs that were linked against the last one still run. It needs --against.
rules:
  - id: abi-compatible
    description: Users replace a library without linking their programs again
    compatible: true
