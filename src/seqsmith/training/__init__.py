"""The training loop and its parts. `state.py` gathers all that they keep from step to step."""
