"""`Parser`, and the `Network` that ONNX Runtime runs. No torch."""
