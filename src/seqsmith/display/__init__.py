"""What a user sees: lines and tables for the terminal, pages, and pictures."""
