# Replaces the ELF half of Mesa's bin/symbols-check.py, whose toolchain names these are.
# Its one list becomes two, with the entries marked "(optional)" in the second.
description: A library exports just what its checked-in list says
vars:
  required: {description: The file that lists what must be exported}
  optional: {description: The file that lists what may be exported; it can be empty}
rules:
  - id: exports-match-list
    exports:
      exactly: file:$(required)
      except: [
        "file:$(optional)", "_Z*",
        _init, _fini, _end, __end__, _edata, _fbss, _fdata, _ftext, __bss_start, __bss_start__, __bss_end__,
        _bss_end__, _GLOBAL_OFFSET_TABLE_, __gmon_start__, "_ITM_*registerTMCloneTable",
        "__cxa_*", "__*register_frame_info*", __dynamic_cast, __emutls_get_address, __gxx_personality_v0,
        "__odr_asan._glapi_*", pthread_mutexattr_destroy, pthread_mutexattr_init, pthread_mutexattr_settype]
