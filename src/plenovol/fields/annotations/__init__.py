"""Captions, scale bars, colour bars, legends and orientation markers, laid on the plane of focus."""
