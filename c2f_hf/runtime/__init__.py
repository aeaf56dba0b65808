"""`Parser`, and the network that ONNX Runtime runs for it. No torch."""
