description: What no Linux binary should get wrong. Every other general built-in includes it.
vars:
  cpu:
    description: The levels of processor that users must have; a package may always ask for the default ones
    default: [x86-64-v2, armv8-a]
rules:
  - id: search-path-relative
    description: An empty or relative entry loads libraries from wherever the program is started
    message: looks for libraries in the working directory
    allow_for: [build-tree, other-systems]
    search_path: {allow: ["/*", $ORIGIN, "$ORIGIN[!A-Za-z0-9_]*"]}
  - id: loadable
    description: The loader refuses a file whose segments or version table are inconsistent
    allow_for: other-systems
    loadable: true
  - id: no-writable-code
    description: Current loaders and SELinux refuse memory that is both writable and executable
    message: asks for an executable stack or writable code
    allow_for: other-systems
    unless: {machine: "mips*"}
    hardening: {require: [nx, no_textrel, no_wx]}
  - id: no-writable-code-mips
    description: The same on MIPS, where every ordinary build has an executable stack
    message: asks for writable code
    allow_for: other-systems
    when: {machine: "mips*"}
    hardening: {require: [no_textrel, no_wx]}
  - id: libraries-are-elf
    description: Linux loads only ELF files
    message: is named like a library, but is not one
    help: Put the Linux build there, or the link if it was one. A download may have failed, or another system's build may have been copied.
    # Every format, so that each nested package is judged by what it declares itself.
    when: {format: [wheel, npm, jar, conda, deb, rpm, image, archive, directory]}
    contents: {type: false-library, deny: "**"}
  - id: programs-executable
    description: A program without the execute bit cannot be started
    message: is not executable
    help: Run chmod +x on it before it is packed.
    when: {format: [conda, deb, rpm]}
    contents:
      kind: [executable, static-executable]
      executable: false
      deny: ["**/bin/*", "**/sbin/*", "**/libexec/**"]
      except: ["*.so", "*.so.*"]
  - id: processor
    description: A package is installed on any processor of its architecture, and dies there of an illegal instruction
    help: >-
      Compile every object with -march=x86-64-v2 or -march=armv8-a, not with -march=native, and keep newer
      instructions behind a test of the processor. If users are known to have more, pass --var cpu=LEVEL.
    when: {format: [wheel, npm, jar, conda, deb, rpm, image]}
    allow_for: other-systems
    runs_on: {packaged: true, cpu: $(cpu)}
