"""Light fields as files."""
