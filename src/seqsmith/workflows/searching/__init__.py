"""Hyperparameter search. Only this process talks to Optuna; each trial is an ordinary run in its own."""
