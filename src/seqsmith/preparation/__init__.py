"""From files to a rehearsed run in a temporary folder."""
