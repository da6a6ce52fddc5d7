"""One run's life: own it, fit it to this machine, train it, and sum it up."""
