"""Light fields from another renderer's colour and depth."""
