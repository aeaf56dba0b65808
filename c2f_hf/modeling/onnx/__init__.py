"""Tracing the layers into the graphs that ONNX Runtime runs."""
