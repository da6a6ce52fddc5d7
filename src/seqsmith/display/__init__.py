"""What people see: the terminal and `log.txt`."""
