description: relocatable@1, with sound imports, links and programs.
extends: relocatable@1
vars:
  preloaded_libraries:
    description: Shipped libraries that the host program loads before those that need them
    default: []
rules:
  - id: dependencies-resolve
    description: Every needed library is in the bundle, where the loader will find it, and defines what is asked of it
    resolves: {host: $(host_libraries), preloaded: $(preloaded_libraries), symbols: certain}
  - id: relocatable-links
    description: A link must lead to something in the bundle
    contents: {type: dangling-link, deny: "**"}
  - id: relocatable-programs-executable
    description: A program without the execute bit cannot be started
    help: Run chmod +x on it, and pack it with a tool that keeps modes.
    contents: {kind: [executable, static-executable], executable: false, deny: "**", except: ["*.so", "*.so.*"]}
  - id: relocatable-no-absolute-hooks
    description: The loader opens an audit or filter library at that very path, on the user's machine
    also_loaded: {deny: "/*"}
  - id: relocatable-python
    description: Python imports each extension module of a wheel, in every version that its tag promises
    when: {bundle: "*.whl"}
    python: true
