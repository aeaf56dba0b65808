"""Text files as people save them: their encodings, and the rows of CSV and TSV."""
