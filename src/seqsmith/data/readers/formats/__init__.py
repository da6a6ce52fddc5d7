"""The kinds of file that pairs are read from, each as numbered rows."""
