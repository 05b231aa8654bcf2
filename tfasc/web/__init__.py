"""What is served over HTTP: a model, and the pages that tfasc shows in a browser."""
