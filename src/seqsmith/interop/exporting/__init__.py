"""Models in the forms that Hugging Face and CTranslate2 load."""
