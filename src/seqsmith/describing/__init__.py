"""A run as a methods paragraph, with the works that it cites."""
