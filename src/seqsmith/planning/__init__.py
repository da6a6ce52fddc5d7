"""Decide the automatic settings from the data, the budget and the hardware; never from a name."""
