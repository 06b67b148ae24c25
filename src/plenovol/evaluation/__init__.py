"""Scoring one light field against another."""
