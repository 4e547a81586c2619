"""Spots fare evasion at metro gates from depth-camera skeletons.

Start with `gatewatch.analysis.analyze`. This module imports nothing, so that every command starts quickly.
"""
