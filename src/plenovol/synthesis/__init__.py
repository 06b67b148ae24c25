"""Light fields from one picture: with its depth, or by a network."""
