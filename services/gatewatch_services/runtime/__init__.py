"""What every service has: settings, logs, health, metrics and a clean stop."""

from gatewatch_services.runtime.service import Service, running
from gatewatch_services.runtime.settings import load_service_site, load_stream_settings
from gatewatch_services.runtime.site_watch import SiteWatch

__all__ = ["Service", "SiteWatch", "load_service_site", "load_stream_settings", "running"]
