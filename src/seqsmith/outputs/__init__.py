"""The files and tables that users ask for."""
