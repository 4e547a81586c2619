"""Spots fare evasion at metro gates from depth-camera skeletons."""
