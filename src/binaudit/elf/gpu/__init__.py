"""CUDA and HIP device code."""
