"""The classical pre-norm Transformer, computed without padding."""
