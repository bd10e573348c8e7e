# Replaces the ELF half of Bitcoin Core's contrib/guix/security-check.py, whose section names these are.
# Run it before stripping: `main` has to be in a symbol table.
description: Release executables carry every exploit mitigation
vars:
  code:
    default: [.init, .plt.got, .plt.sec, .text, .fini]
  constants:
    default: [
      .interp, .note.ABI-tag, .note.gnu.build-id, .note.gnu.property, .dynstr, .dynsym, .gnu.hash,
      .gnu.version, .gnu.version_r, .rela.dyn, .rela.plt, .eh_frame, .eh_frame_hdr, .gcc_except_table,
      .rodata, .qtmetadata, .stapsdt.base]
  data:
    default: [.bss, .data, .dynamic, .got, .init_array, .fini_array]
rules:
  - id: pie
    hardening: {require: pie}
  - id: stack-not-executable
    hardening: {require: nx}
  - id: full-relro
    segments: {require: "GNU_RELRO:*"}
    flags: {require: DF_BIND_NOW}
  - id: canary
    symbols: {require: __stack_chk_fail}
  - id: fortified
    description: Only the wrapper, known by one of its options, calls nothing that can be fortified
    unless: {strings: --monolithic}
    imports: {require: "__*_chk"}
  - id: section-permissions
    description: Each of these sections, if it is there, has just the permissions of its group
    section_permissions:
      deny: ["$(code):*", "$(constants):*", "$(data):*"]
      except: ["$(code):RX", "$(constants):R", "$(data):RW"]
  - id: plt-is-code
    unless: {machine: [ppc64, ppc64le]}
    section_permissions: {deny: ".plt:*", except: ".plt:RX"}
  - id: plt-is-data
    when: {machine: [ppc64, ppc64le]}
    section_permissions: {deny: ".plt:*", except: ".plt:RW"}
  - id: control-flow
    description: main starts with endbr64
    help: Compile with -fcf-protection=full.
    when: {machine: x86_64}
    symbol_bytes: {symbol: main, starts_with: f3 0f 1e fa}
