"""Folders, tables, tracks and published corpora. Each reader gives the same Listing."""
