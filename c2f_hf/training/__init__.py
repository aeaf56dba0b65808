"""The one Accelerate loop, with its settings, recipes and saved state."""
