"""The four services, their adapters and the command line."""
