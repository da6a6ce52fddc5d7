"""What came of a run, and what to do next, for the terminal and the dashboard alike."""
