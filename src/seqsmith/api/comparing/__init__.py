"""Where the scores of `compare` come from, and which of them may stand side by side."""
