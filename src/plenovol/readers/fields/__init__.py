"""Light fields, pictures and depth maps from files."""
