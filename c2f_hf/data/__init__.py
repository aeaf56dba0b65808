"""Users' files, named corpora, and checks on both."""
