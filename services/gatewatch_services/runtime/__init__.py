"""What every service has: settings, logs, health, metrics and a clean stop."""

from gatewatch_services.runtime.service import Service, running
from gatewatch_services.runtime.settings import load_service_site, load_stream_settings

__all__ = ["Service", "load_service_site", "load_stream_settings", "running"]
