"""What tests in several folders need."""

from typer.testing import CliRunner

from gatewatch_services.cli import app
from infra.local.servers import wait_for


def eventually(condition, seconds=60):
    return wait_for(condition, "a condition", seconds)


def gatewatch(*arguments):
    """Runs a command in this process. An error is raised, not printed."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result
