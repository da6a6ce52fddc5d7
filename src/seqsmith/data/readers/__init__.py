"""Users' files and frames to pairs. `formats/registry.py` lists what can be read."""
