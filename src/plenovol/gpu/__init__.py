"""Runs the kernels on a GPU, through WebGPU."""
