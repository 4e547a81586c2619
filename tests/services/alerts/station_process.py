"""The alert service as a process that can be killed. Each line in is a time to raise an alert at."""

import sys

from gatewatch.site import load_site
from gatewatch_services.alerts.delivery import make_senders
from gatewatch_services.alerts.service import AlertService
from gatewatch_services.runtime.logs import configure_logs
from tests.services.alerts.helpers import raise_alert, unfilmed

configure_logs("alerts")
site = load_site(sys.argv[1])
service = AlertService(site, make_senders(site))
with service.working(unfilmed):
    for line in sys.stdin:
        print(raise_alert(service, float(line)), flush=True)
