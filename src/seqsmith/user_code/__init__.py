"""Loads, calls and recognises a function of the user's."""
