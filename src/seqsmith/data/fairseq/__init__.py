"""fairseq's dictionaries, binary files and ways with text."""
