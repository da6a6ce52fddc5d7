"""The command line, which only parses, calls and prints."""

from seqsmith.cli.app import main

__all__ = ["main"]
