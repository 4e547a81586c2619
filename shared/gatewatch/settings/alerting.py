"""How alerts are stored, shown and delivered."""

from gatewatch.settings.section import Section


class AlertSettings(Section):
    """How alerts are stored, shown and delivered."""
