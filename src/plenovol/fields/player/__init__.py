"""A light field drawn in a browser, for the exported page and the viewer."""
