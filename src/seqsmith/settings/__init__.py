"""Typed settings, declared once: flags, YAML, Python keywords and the reference page come from them."""
