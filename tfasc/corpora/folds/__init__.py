"""Dealing groups into folds, and checking the folds that a corpus lists."""
