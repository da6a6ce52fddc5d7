"""fairseq's checkpoints and logs, and the work of its commands."""
