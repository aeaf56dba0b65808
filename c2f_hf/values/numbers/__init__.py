"""Finding the numbers of a text, in digits or in words."""
