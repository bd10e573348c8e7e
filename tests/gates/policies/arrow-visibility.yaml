# Replaces the two symbol tests in Apache Arrow's ci/scripts/python_wheel_xlinux_build.sh.
# Run it on the wheel.
description: Arrow hides its dependencies, and asks nothing of Python that 3.11 lacks
vars:
  opentelemetry: {default: on, choices: [on, off]}
  python_exports: {description: "A file that lists what CPython 3.11 exports, one name a line"}
rules:
  - id: own-functions-only
    files: [libarrow.so, 're:libarrow_(s3|gcs)\.so']
    exports: {type: func, binding: global, demangled: true, allow: ["*arrow*", "*opentelemetry*", _init, _fini]}
  - id: no-opentelemetry
    files: [libarrow.so, 're:libarrow_(s3|gcs)\.so']
    when: {vars: {opentelemetry: off}}
    exports: {type: func, binding: global, demangled: true, deny: "*opentelemetry*", except: "*arrow*"}
  - id: python-api
    description: Free-threaded wheels have another ABI
    unless: {bundle: "*-cp3??t-*"}
    imports: {deny: ["Py*", "_Py*"], except: "file:$(python_exports)"}
