"""The classical Transformer, computed without padding."""
