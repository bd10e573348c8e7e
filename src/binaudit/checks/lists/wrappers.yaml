# Macros and inline functions of the headers, and the function that each calls in its place.
# Names that only gain a prefix or a suffix need no row.

# C++ overloads in cuda_runtime.h.
cudaEventCreate: cudaEventCreateWithFlags
cudaLaunchKernelEx: cudaLaunchKernelExC
cudaMallocAsync: cudaMallocFromPoolAsync
cudaMallocHost: cudaHostAlloc
cudaOccupancyMaxActiveBlocksPerMultiprocessor: cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags

# A macro in cuda.h.
cuGraphInstantiate: cuGraphInstantiateWithFlags

# glibc before 2.33.
stat: __xstat
lstat: __lxstat
fstat: __fxstat
fstatat: __fxstatat
mknod: __xmknod
mknodat: __xmknodat

# Any glibc.
setjmp: _setjmp
sigsetjmp: __sigsetjmp
siglongjmp: __longjmp_chk
_longjmp: __longjmp_chk
getline: __getdelim
pthread_atfork: __register_atfork
at_quick_exit: __cxa_at_quick_exit
