"""What makes the files in data/architecture."""
