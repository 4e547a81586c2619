"""What a recording's own contents cannot settle."""

from gatewatch.settings.section import Section


class ReadingSettings(Section):
    """What a recording's own contents cannot settle."""
