"""Light field files. Each module both reads and writes its format."""
