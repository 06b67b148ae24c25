"""Maths on plain arrays, compiled by Numba."""
