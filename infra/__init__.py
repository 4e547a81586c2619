"""Deployment files, and the local Kafka and Redis."""
