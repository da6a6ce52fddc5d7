"""Users' files and frames to pairs. `formats.py` lists what can be read."""
