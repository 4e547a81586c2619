"""Ingest: cameras, recordings and the simulator in; skeletons and infrared out."""
