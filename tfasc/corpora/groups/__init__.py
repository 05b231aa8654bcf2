"""What must stay on one side of a split: given groups, and those that names, sound and duplicates show."""
