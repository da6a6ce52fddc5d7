"""Work with other tools and their files."""
