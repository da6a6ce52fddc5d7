"""Strings to scores, always against the references as they were written."""
