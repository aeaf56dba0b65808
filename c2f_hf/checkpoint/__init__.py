"""Finding a checkpoint, and reading its files in any released format. No torch."""
