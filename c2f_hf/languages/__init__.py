"""The built-in target languages but SQL, and the grammar of their sketches. No torch."""
