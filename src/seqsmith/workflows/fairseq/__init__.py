"""What the `seqsmith fairseq` commands do, on our own settings, loop and search."""
