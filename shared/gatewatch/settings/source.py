"""Where ingest gets a camera's frames."""

from gatewatch.settings.section import Section


class SourceSettings(Section):
    """Where ingest gets a camera's frames."""
