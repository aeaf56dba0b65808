"""What a parser's training starts from, and building the model from that."""
