"""How the services reach Kafka, Redis and Ray."""

from gatewatch.settings.section import Section


class StreamSettings(Section):
    """How the services reach Kafka, Redis and Ray."""
