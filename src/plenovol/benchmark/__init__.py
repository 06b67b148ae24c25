"""Speed and quality beside VTK."""
