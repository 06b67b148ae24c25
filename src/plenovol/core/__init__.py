"""Plain types, checked when they are made."""
