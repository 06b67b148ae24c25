"""What is done with a light field: analysis, pictures for displays, and files."""
