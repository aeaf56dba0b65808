"""Reading pairs from users' files."""
