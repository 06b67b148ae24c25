"""Pictures of a light field for displays, and for people without one."""
