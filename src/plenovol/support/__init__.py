"""Checks, safe writes, resources, progress, notes and the cluster."""
