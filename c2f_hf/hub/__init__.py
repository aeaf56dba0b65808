"""Finding checkpoints, describing them in cards, and publishing them."""
