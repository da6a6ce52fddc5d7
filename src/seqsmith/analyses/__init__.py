"""Put one sheet of stimuli to several seeds and checkpoints: what they find likely, and what they attend to."""
