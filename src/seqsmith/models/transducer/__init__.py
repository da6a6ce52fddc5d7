"""A neural edit transducer: it turns a word into another by deleting, copying, inserting and substituting."""
