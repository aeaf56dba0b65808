"""Tool calls: schemas, the values that a request gives, and decoding within both."""
