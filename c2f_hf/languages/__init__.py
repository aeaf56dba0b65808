"""The built-in target languages, and the grammar of their sketches. No torch."""
