"""How a volume looks: transfer function files, presets and the default chosen from the data."""
