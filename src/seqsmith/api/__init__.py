"""The verbs and classes that users call, a file each."""
