"""Launchers and buffers: what runs the kernels on a device."""
