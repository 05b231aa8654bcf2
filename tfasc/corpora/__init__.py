"""Labelled recordings and their folds: one reader per layout, the checks, splits and downloads."""
