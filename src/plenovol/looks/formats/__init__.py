"""Transfer function files. Each reader takes a file's bytes and returns its presets by name."""
