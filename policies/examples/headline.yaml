description: Release gate for a CUDA engine
rules:
  - id: no-peer-access
    description: The engine must not map one card into another
    help: Copy through host memory instead.
    imports: {deny: "cuda*Peer*"}
  - id: runpath-origin
    description: Libraries are found beside each other, wherever they are unpacked
    runpath: {exactly: $ORIGIN}
  - id: driver-not-bundled
    description: libcuda belongs to the host's driver
    bundled: {deny: libcuda}
