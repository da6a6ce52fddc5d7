"""Strings in, strings out in the same order. Validation, `predict` and `evaluate` all come through here."""
