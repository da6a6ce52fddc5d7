"""A search for better settings, with Optuna."""
