# How each machine's functions use registers and the stack. The regular expressions are for
# instructions as capstone writes them, one a line.
#
#   arguments    the registers of the first three
#   preserved    the registers that a call leaves alone
#   copy         to the first group from the second, plus a constant
#   load         from memory, to the first group
#   grows_stack  by an amount in a register, as for alloca

x86_64:
  arguments: [rdi, rsi, rdx]
  result: rax
  preserved: 'rb[xp]|r1[2-5]'
  stack_pointer: rsp
  frame_pointer: rbp
  sets_frame_pointer: '\A(endbr64 \n)?push rbp\n((?!sub rsp|push).*\n)*mov rbp, rsp'
  copy: '(?:mov|lea) (r\w+), \[?(r\w+)(?: [+-] \d\w*)?\]?'
  load: 'mov (r\w+), qword ptr \[(?!rip).*'
  grows_stack: '(sub|mov) rsp, r'

aarch64:
  arguments: [x0, x1, x2]
  result: x0
  preserved: 'x19|x2\d'
  stack_pointer: sp
  frame_pointer: x29
  sets_frame_pointer: '(mov|add) x29, sp'
  copy: '(?:mov|add|sub) (x\d+), (x\d+|sp)(?:, #\w+(?:, lsl #12)?)?'
  load: 'ldr (x\d+), \[.*'
  # gcc makes a large frame of fixed size with x12.
  grows_stack: 'mov sp, x|sub sp, sp, x(?!12)'
