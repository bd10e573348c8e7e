description: What no Linux binary should get wrong. Every other general built-in includes it.
rules:
  - id: search-path-relative
    description: An empty or relative entry loads libraries from wherever the program is started
    help: >-
      Start the entry with $ORIGIN, and remove any stray ':'. A shell or make may have eaten the '$':
      write '$ORIGIN' in single quotes, and $$ORIGIN in a Makefile. CMake pads the entries of a build tree
      with ':', so check the installed tree.
    search_path: {allow: ["/*", $ORIGIN, "$ORIGIN[!A-Za-z0-9_]*"]}
  - id: loadable
    description: The loader refuses a file whose segments or version table are inconsistent
    loadable: true
  - id: no-writable-code
    description: Current loaders and SELinux refuse memory that is both writable and executable
    hardening: {require: [nx, no_textrel, no_wx]}
