"""Our Transformer in the forms that transformers and CTranslate2 load."""
