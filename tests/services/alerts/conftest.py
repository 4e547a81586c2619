import pytest
from fastapi.testclient import TestClient

from gatewatch_services.alerts.api import make_app
from gatewatch_services.alerts.api.access import Door
from gatewatch_services.alerts.records import Account
from gatewatch_services.alerts.service import AlertService
from tests.services.alerts.helpers import make_site


@pytest.fixture
def site(tmp_path):
    return make_site(tmp_path)


@pytest.fixture
def start(site):
    """Starts the service, having first ended the one before with no chance to save anything."""
    started = []

    def start(site=site, senders=()):
        while started:
            started.pop().store.close()
        started.append(AlertService(site, senders))
        return started[0]

    yield start
    for service in started:
        service.store.close()


@pytest.fixture
def service(start):
    return start()


@pytest.fixture
def app(service):
    return make_app(service, Door())


@pytest.fixture
def client_as(app, service):
    def client_as(role):
        token = service.store.accounts.add_token(Account(name=role, role=role), "test")
        return TestClient(app, headers={"authorization": f"Bearer {token}"})

    return client_as


@pytest.fixture
def admin(client_as):
    return client_as("admin")
