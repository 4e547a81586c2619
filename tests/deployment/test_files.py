"""The deployment files, checked by their own tools. tests/stack/test_deployment.py runs their commands."""

import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import kubernetes_validate
import pytest
import yaml
from prometheus_client.metrics import MetricWrapperBase

from gatewatch_services.runtime import metrics

ROOT = Path(__file__).parents[2]
INFRA = ROOT / "infra"
KUBERNETES = "1.33"


def manifests():
    files = yaml.safe_load((INFRA / "kustomization.yaml").read_text())["resources"]
    return [manifest for file in files for manifest in yaml.safe_load_all((INFRA / file).read_text())]


@pytest.mark.parametrize(
    "command",
    [
        "docker-compose --profile gpu config --quiet",
        "promtool check config infra/prometheus/prometheus.yml",
        "promtool test rules infra/prometheus/rules.test.yml",
    ],
)
def test_the_tool_accepts_its_file(command):
    result = subprocess.run(command.split(), cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_make_stack_needs_no_development_package(tmp_path):
    """With -S nothing installed can be imported, and with no PATH it stops before it starts a server."""
    launch = "import infra.local.servers as s; s.ROOT = s.Path(s.sys.argv[1]); s.listening = lambda _: False"
    command = [sys.executable, "-S", "-c", f"{launch}; import infra.local.__main__", tmp_path]
    result = subprocess.run(command, cwd=ROOT, env={"PATH": ""}, capture_output=True, text=True)
    assert "redis-server is not installed" in result.stderr


def test_every_container_is_checked_unprivileged_and_on_loopback():
    assert re.search(r"^USER [1-9]", (INFRA / "Dockerfile").read_text(), re.MULTILINE)
    for name, service in yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"].items():
        assert service["healthcheck"]["test"], name
        assert "build" in service or service["user"] not in ("root", "0"), name
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ())), name


def test_every_rule_has_a_test_in_which_it_fires():
    (group,) = yaml.safe_load((INFRA / "prometheus/rules.yml").read_text())["groups"]
    tests = yaml.safe_load((INFRA / "prometheus/rules.test.yml").read_text())["tests"]
    fired = {case["alertname"] for test in tests for case in test["alert_rule_test"] if "exp_alerts" in case}
    assert fired == {rule["alert"] for rule in group["rules"]}


@pytest.mark.parametrize(
    "file", ["infra/prometheus/rules.yml", "infra/grafana/dashboards/gatewatch.json", "docs/monitoring.md"]
)
def test_only_metrics_that_exist_are_named(file):
    defined = [value for value in vars(metrics).values() if isinstance(value, MetricWrapperBase)]
    known = {metric.describe()[0].name for metric in defined}
    named = set(re.findall(r"\b(gatewatch_\w+?)(?:_total|_bucket|_sum|_count)?\b", (ROOT / file).read_text()))
    assert named <= known
    assert named == known or not file.startswith("docs")


def test_the_manifests_fit_the_kubernetes_schemas():
    for manifest in manifests():
        if manifest["kind"] == "RayService":  # It has no schema here, but its pods have.
            cluster = manifest["spec"]["rayClusterConfig"]
            for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
                pod = {"apiVersion": "v1", "kind": "Pod", **group["template"]}
                kubernetes_validate.validate(pod, KUBERNETES, strict=True)
        else:
            kubernetes_validate.validate(manifest, KUBERNETES, strict=True)


def test_ray_accepts_the_ray_service():
    from ray.serve.schema import ServeDeploySchema

    (spec,) = (manifest["spec"] for manifest in manifests() if manifest["kind"] == "RayService")
    assert spec["rayClusterConfig"]["rayVersion"] == version("ray")
    (application,) = ServeDeploySchema(**yaml.safe_load(spec["serveConfigV2"])).applications
    assert application.route_prefix is None
