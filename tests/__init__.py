"""A package, since one of the dependencies installs its own `tests`."""
