"""The run folder: its record, settings, metrics and checkpoints."""
