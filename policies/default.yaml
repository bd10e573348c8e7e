description: What any binary must get right, and for each package the built-in of its format and of its GPU code.
extends:
  - essentials
  - {policy: wheel, when: {format: wheel}}
  - {policy: npm, when: {format: npm}}
  - {policy: jar, when: {format: jar}}
  - {policy: conda, when: {format: conda}}
  - {policy: deb, when: {format: deb}}
  - {policy: rpm, when: {format: rpm}}
  - {policy: image, when: {format: image}}
  - policy: cuda
    when: {format: [wheel, npm, archive], toolkit: cuda}
    warnings: [cuda-toolkit-not-searched, cuda-stubs-not-shipped]
  - policy: rocm
    when: {format: [wheel, npm, archive], toolkit: rocm}
    warnings: [rocm-toolkit-not-searched, rocm-stubs-not-shipped]
rules:
  - id: search-path-absolute
    severity: warning
    description: An absolute entry is often left over from the build machine
    message: looks for libraries at an absolute path
    allow_for: [build-tree, own-directories, other-systems]
    unless: {format: image}
    search_path: {deny: "/*"}
  - id: shipped-libraries-fit
    description: What is shipped together must find each other, and be of versions that fit
    # Nothing says where these files will run, so only what fails everywhere is an error.
    when: {format: [archive, directory, files]}
    # Android and Alpine say themselves where an app's libraries lie.
    unless: {bundle: ["*.apk", "*.aar", "*.aab"]}
    allow_for: [build-tree, other-systems]
    on_unknown: warn
    resolves:
      host: $(host_libraries)
      preloaded: $(preloaded_libraries)
      not_shipped: pass
      out_of_reach: warn
      symbols: programs
