"""Writing, loading and exporting a trained model."""
