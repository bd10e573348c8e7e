rules:
  - id: approved-compiler
    description: Everything that we ship is built with GCC.
    help: Rebuild the object or static library that another compiler made.
    compilers:
      allow: "GCC: *"
      count: {min: 1}  # otherwise a file without the section would pass
