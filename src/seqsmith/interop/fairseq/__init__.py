"""fairseq's checkpoints and logs."""
