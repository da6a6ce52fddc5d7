"""fairseq's dictionaries, binary files and batches."""
