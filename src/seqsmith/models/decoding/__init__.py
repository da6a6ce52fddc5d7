"""Find outputs with any network: beam search, sampling and ensembles."""
