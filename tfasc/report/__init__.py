"""The results as tables, as an HTML report and for TensorBoard."""
