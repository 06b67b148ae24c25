"""Light fields as data for other tools."""
