"""The Python interface, in a module for each job, so that each imports only what it needs."""
