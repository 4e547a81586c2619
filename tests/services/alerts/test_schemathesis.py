import re
import subprocess
import sys

from gatewatch_services.alerts.api.server import serving
from gatewatch_services.alerts.records import Account
from tests.services.alerts.helpers import filmed, raise_alert

OPTIONS = """--checks not_a_server_error,response_schema_conformance --phases coverage,fuzzing
             --max-examples 10 --generation-deterministic --suppress-health-check all --no-shrink"""


def test_schemathesis_finds_no_server_error(service, tmp_path):
    # A made-up id never gets past the look-up, and a stream that follows never ends.
    (tmp_path / "schemathesis.toml").write_text(
        f'[parameters]\nalert_id = "{raise_alert(service, 5)}"\nfollow = false'
    )
    # No route takes a name with a space, so the run cannot replace or remove its own token.
    token = service.store.accounts.add_token(Account(name="the fuzzer", role="admin"), "test")
    with service.working(filmed), serving(service) as address:
        command = [
            sys.executable,
            "-m",
            "schemathesis.cli",
            "run",
            f"{address}/openapi.json",
            *OPTIONS.split(),
        ]
        command += ["--header", f"Authorization: Bearer {token}"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert service.store.accounts.by_token(token), "the run locked itself out, and so tested little"
    assert int(re.search(r"Tested: (\d+)", result.stdout)[1]) > 20
