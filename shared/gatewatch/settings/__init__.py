"""The optional sections of the site file."""
