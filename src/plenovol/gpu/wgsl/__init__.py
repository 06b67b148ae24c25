"""Translates the Python of `@device` functions to WGSL."""
