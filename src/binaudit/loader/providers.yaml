# Libraries that a package has although its name does not say so. Both sides are globs: a
# package's name in lower case, and the names of libraries without `.so` and what follows.

# The libraries of NVIDIA's and AMD's toolkits. Those of the drivers are not among them.
toolkits:
  CUDA: &cuda
    [libcudart, libcublas*, libnvblas, libcudnn*, libcufft*, libcufile*, libcupti, libcurand,
     libcusolver*, libcusparse*, libcudss, libcutensor*, libnccl, libnpp*, libnvJitLink, libnvfatbin,
     libnvjpeg*, libnvperf*, libnvrtc*, libnvshmem*, libnvToolsExt, libnvtx*, libnvvm, libnvinfer*,
     libnvonnxparser]
  ROCm: &rocm
    [libamdhip64, libamd_comgr, libamd_smi, libhsa-runtime64, libhipblas*, libhipfft*, libhiprand,
     libhiprtc*, libhipsolver, libhipsparse*, libMIOpen, libmigraphx*, librccl, librocblas, librocfft,
     librocm*, librocprofiler*, librocrand, librocsolver, librocsparse, libroctracer*, libroctx*]

packages:
  intel-cmplr-lib-rt: &intel [libimf, libsvml, libintlc, libirng]
  dpcpp-cpp-rt: &sycl [*intel, libsycl*, libur_loader, libOpenCL]
  intel-sycl-rt: *sycl
  torch: [*cuda, *rocm, *sycl, libc10*, libtorch*, libshm, libcaffe2_nvrtc, libgomp]
  cuda-toolkit: [*cuda]
  rocm: [*rocm]
  rocm-sdk*: [*rocm]
  nvidia-cuda-runtime*: [libcudart]
  nvidia-cuda-cupti*: [libnvperf*]
  nvidia-cuda-nvcc*: [libnvvm]
  nvidia-nvtx*: [libnvToolsExt]
  tensorrt*: [libnvinfer*, libnvonnxparser]
  tensorflow*: &tensorflow [libtensorflow*, _pywrap_tensorflow*]
  tf-nightly*: *tensorflow
  paddlepaddle*: [libpaddle*, libphi*, libcommon]
  pyarrow: [libarrow*, libparquet*]
  pyqt?-qt?: &qt [libQt*, libicu*]
  pyside?*: [*qt, libpyside*]
  shiboken?: [libshiboken*]
  tbb: [libtbb*]
  intel-openmp: [libiomp*]
  openmpi: &mpi [libmpi*]
  mpich: *mpi
  impi-rt: *mpi
  # conda's compiler runtime
  libgcc: &gcc [libgomp, libatomic, libquadmath, libitm]
  libgcc-ng: *gcc
  _openmp_mutex: [libgomp]

# Every system with glibc has these, beside its main libraries.
glibc: [libanl, libBrokenLocale, libmvec, libnsl, libnss_*, libthread_db]
