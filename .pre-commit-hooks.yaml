- id: binaudit
  name: binaudit (committed binaries)
  description: Check committed ELF files and archives against the policy. Other binary files are passed over.
  entry: binaudit check --partial
  language: python
  types: [binary]
  require_serial: true
- id: binaudit-build
  name: binaudit (build output)
  description: Check the policy's targets, which git ignores and so never passes to a hook. Passes before a first build.
  entry: binaudit check --allow-missing
  language: python
  pass_filenames: false
  always_run: true
  verbose: true  # or a misspelt target would show only "Passed"
