description: The default, and the exploit mitigations that distributions expect.
extends: default
rules:
  - id: pie
    description: Address randomisation needs a position-independent program
    # Go links at a fixed address by default, and is memory safe.
    unless: {sections: .go.buildinfo}
    allow_for: other-systems
    hardening: {require: pie}
  - id: full-relro
    description: The loader should make its tables read-only before the program starts
    allow_for: other-systems
    hardening: {require: [relro, bind_now]}
  - id: buffer-checks
    description: Stack canaries and fortified calls stop common overflows
    # Code that needs neither leaves no trace of the flags, so only evidence against them fails.
    on_unknown: warn
    allow_for: other-systems
    hardening: {require: [canary, fortify]}
  - id: control-flow
    description: The processor can check returns and indirect branches in a marked file
    # Only a note, since the start-up objects of many distributions clear the marks. Go and Rust do not set them.
    severity: note
    unless: {strings: ["*Go buildinf:*", "*/rustc/*"]}
    allow_for: other-systems
    hardening: {require: [ibt, shstk, bti]}
