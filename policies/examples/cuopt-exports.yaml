# Replaces NVIDIA cuOpt's ci/check_symbols.sh, whose namespaces and function names these are.
description: A cuOpt library exports its API and nothing of its dependencies
vars:
  c_api: {default: yes, choices: [yes, no], description: Whether this library provides the C API}
rules:
  - id: private-namespaces
    description: A public function may take an rmm argument, but may not belong to rmm
    exports:
      binding: global  # template instances are weak or unique
      demangled: true
      except: "re:^[^(]*_error"  # exception types have to be visible; parameters do not count
      deny: [
        ns:absl, ns:boost, ns:cub, ns:dejavu, ns:google::protobuf, ns:grpc, ns:papilo, ns:raft, ns:rmm,
        ns:tbb, ns:thrust,
        ns:cuopt::detail, ns:cuopt::mathematical_optimization::detail, ns:cuopt::routing::detail]
  - id: c-api
    description: Without this, a library that hides everything would pass
    when: {vars: {c_api: yes}}
    exports:
      type: func
      require: [cuOptCreateProblem, cuOptReadProblem, cuOptSolve, cuOptDestroyProblem]
  - id: logger-stays-private
    description: Exported, the loggers of all the libraries would become one
    exports:
      deny: ["*cuopt::default_logger()*", "*cuopt::reset_default_logger()*", "*cuopt::global_log_buffer()*"]
