"""The ways to make every view of a rig."""
