"""Hugging Face models and tokenizers behind our two protocols."""
