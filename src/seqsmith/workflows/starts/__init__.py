"""Where a new run's tokenizer and network come from: nothing, another run, or Hugging Face."""
