"""Other people's ONNX models, wrapped so that an analysis runs them as it runs its own."""
