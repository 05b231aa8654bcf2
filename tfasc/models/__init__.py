"""Networks, linear models and fusion rules."""
