"""CUDA and HIP: device code, the cards and drivers that run it, and the libraries of vendors."""
