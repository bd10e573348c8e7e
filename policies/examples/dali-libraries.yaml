# Replaces the export and GPU-target test under qa/ in NVIDIA DALI. Run it on a wheel or on the
# installed package. "*_80" is met by sm_80 or by compute_80, since that test pools machine code and PTX.
description: DALI exports only its own functions, and holds kernels for just the supported GPUs
vars:
  cuda: {default: 13, choices: [12, 13]}
rules:
  - id: own-functions-only
    files: libdali*.so
    exclude: [test/**, "*tf*"]
    exports: {type: func, binding: global, allow: ["*dali::*", "dali*", _init, _fini]}
  - id: targets-cuda13
    files: libdali_kernels.so
    when: {vars: {cuda: 13}}
    gpu: {exactly: ["*_75", "*_80", "*_90", "*_100", "*_110", "*_120"]}
  - id: targets-cuda12-x86_64
    files: libdali_kernels.so
    when: {vars: {cuda: 12}, machine: x86_64}
    gpu: {exactly: ["*_50", "*_60", "*_70", "*_80", "*_90", "*_100"]}
  - id: targets-cuda12-others
    files: libdali_kernels.so
    when: {vars: {cuda: 12}}
    unless: {machine: x86_64}
    gpu: {exactly: ["*_70", "*_80", "*_90", "*_100"]}
