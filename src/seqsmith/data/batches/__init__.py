"""Encoded rows, and which of them make up each update."""
