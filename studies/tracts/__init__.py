"""Training and testing the tract callers."""
