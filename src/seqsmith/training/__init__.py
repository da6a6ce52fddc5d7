"""The training loop and its parts. Each part that has state has one `state` and one `restore`."""
