"""Find the rows of a data set that are probably wrong."""
