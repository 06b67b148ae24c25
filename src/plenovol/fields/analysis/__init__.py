"""Pictures and measurements taken from a light field."""
