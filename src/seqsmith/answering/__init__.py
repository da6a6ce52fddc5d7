"""From a file of inputs to the lines or the table that `predict` gives."""
