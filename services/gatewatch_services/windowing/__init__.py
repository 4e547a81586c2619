"""The windowing service."""
