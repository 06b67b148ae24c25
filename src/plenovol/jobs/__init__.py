"""Recipes, animation and batches: the one path that every front end takes."""
