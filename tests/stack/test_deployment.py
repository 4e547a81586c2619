"""Runs the commands in docker-compose.yml and the Kubernetes manifests as processes.

Each container gets a loopback address of its own, which stands for its name and for 0.0.0.0.
"""

import json
import re
import secrets
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import yaml

from infra.local.servers import Kafka, Process, wait_for

ROOT = Path(__file__).parents[2]
INFRA = ROOT / "infra"
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
SERVICES = ("inference", "ingest", "windowing", "alerts")
NETWORK = f"127.{1 + secrets.randbelow(250)}"
GRAFANA_VARIABLES = {"$station": ".*", "$__rate_interval": "1m", "$__range": "5m"}
QUIET_WHEN_HEALTHY = re.compile("withheld|drops|dead_letters")


def address(name, subnet=0):
    return f"{NETWORK}.{subnet}.{1 + list(COMPOSE).index(name)}"


def localised(text, own, folder):
    text = re.sub(r"\b(0\.0\.0\.0|127\.0\.0\.1)\b", own, str(text))
    text = re.sub(r"\b(kafka|redis)(?=:\d)|^redis$", lambda name: address(name[0]), text)
    text = re.sub("^gatewatch$", str(Path(sys.executable).with_name("gatewatch")), text)
    text = re.sub("^/station", str(INFRA / "station"), text)
    return re.sub(r"(^|=)(/etc/prometheus|/prometheus|/var/lib/kafka)", rf"\1{folder}\2", text)


class Container(Process):
    def __init__(self, folder, own, command, env, check):
        self.check = [localised(word, own, folder) for word in check]
        env = {key: localised(value, own, folder) for key, value in env.items()}
        super().__init__([localised(word, own, folder) for word in command], folder / "output.log", env)

    def ready(self):
        # Containers have no proxy settings.
        return subprocess.run(self.check, capture_output=True, env={"no_proxy": "*"}).returncode == 0


def composed(name, folder, entrypoint=()):
    service = COMPOSE[name]
    command, check = [*entrypoint, *service["command"]], service["healthcheck"]["test"][1:]
    return Container(folder / name, address(name), command, service.get("environment", {}), check)


def composed_kafka(folder):
    """The image turns KAFKA_NODE_ID into node.id, and so on."""
    properties = {
        key.removeprefix("KAFKA_").lower().replace("_", "."): localised(value, address("kafka"), folder)
        for key, value in COMPOSE["kafka"]["environment"].items()
    }
    broker = Kafka(folder, properties=properties)
    broker.ready = Container(
        folder, address("kafka"), [], {}, COMPOSE["kafka"]["healthcheck"]["test"][1:]
    ).ready
    return broker


def composed_prometheus(folder):
    """With Docker's DNS replaced by the addresses that it would give, and quicker scrapes."""
    config = yaml.safe_load((INFRA / "prometheus/prometheus.yml").read_text())
    config["global"]["scrape_interval"] = "1s"
    config["rule_files"] = [str(INFRA / "prometheus" / file) for file in config["rule_files"]]
    for job in config["scrape_configs"]:
        (lookup,) = job.pop("dns_sd_configs")
        job["static_configs"] = [
            {"targets": [f"{address(name)}:{lookup['port']}" for name in lookup["names"]]}
        ]
    file = folder / "prometheus/etc/prometheus/prometheus.yml"
    file.parent.mkdir(parents=True)
    file.write_text(yaml.safe_dump(config))
    return composed("prometheus", folder, ["prometheus"])


def start_all(processes, stack):
    for process in processes:
        stack.callback(process.stop)
        process.launch()
    for process in processes:
        process.wait_until_ready()


@pytest.fixture(scope="module")
def compose(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compose")
    with ExitStack() as stack:
        start_all([composed_kafka(folder), composed("redis", folder), composed_prometheus(folder)], stack)
        start_all([composed(name, folder) for name in SERVICES], stack)
        yield folder


def query(expression):
    url = f"http://{address('prometheus')}:9090/api/v1/query"
    answer = httpx.get(url, params={"query": expression}, timeout=30, trust_env=False).json()
    assert answer["status"] == "success", answer
    return [float(series["value"][1]) for series in answer["data"]["result"]]


def test_the_composed_station_raises_alerts_and_serves_its_console(compose):
    wait_for(lambda: query("sum(gatewatch_alerts_total) > 0"), "an alert")
    wait_for(lambda: query("sum(up)") == [len(SERVICES)], "every service to be scraped")
    port = COMPOSE["alerts"]["ports"][0].rpartition(":")[2]
    page = httpx.get(f"http://{address('alerts')}:{port}/", timeout=30, trust_env=False)
    assert "Gatewatch" in page.text
    assert (compose / "alerts/gatewatch-data/riverside/first-password.txt").is_file()


def test_every_dashboard_query_gives_data(compose):
    dashboard = json.loads((INFRA / "grafana/dashboards/gatewatch.json").read_text())
    for target in (target for panel in dashboard["panels"] for target in panel["targets"]):
        expression = re.sub(r"\$\w+", lambda name: GRAFANA_VARIABLES[name[0]], target["expr"])
        wait_for(lambda e=expression: query(e) or QUIET_WHEN_HEALTHY.search(e), expression)
    assert query("count(time() - gatewatch_camera_last_seen_timestamp_seconds < 30)") == [2]


def test_the_pods_commands_become_ready(compose, tmp_path):
    password = secrets.token_hex(8)
    generated = yaml.safe_load((INFRA / "kustomization.yaml").read_text())["configMapGenerator"]
    env = dict(pair.split("=") for config in generated for pair in config.get("literals", ()))
    env |= {
        "GATEWATCH_STREAM__PREFIX": "pods.",
        "GATEWATCH_STREAM__KAFKA__BROKERS": "kafka:19092",
        "GATEWATCH_STREAM__REDIS__HOST": address("redis", subnet=1),
        "GATEWATCH_STREAM__REDIS__PASSWORD": password,
    }

    def pod(name):
        workload = next(yaml.safe_load_all((INFRA / f"kubernetes/{name}.yaml").read_text()))
        (container,) = workload["spec"]["template"]["spec"]["containers"]
        command = [word.replace("$(PASSWORD)", password) for word in container["command"]]
        own = {item["name"]: item["value"] for item in container.get("env", ()) if "value" in item}
        if probe := container["readinessProbe"].get("httpGet"):
            (port,) = (port["containerPort"] for port in container["ports"] if port["name"] == probe["port"])
            check = ["wget", "-qO-", f"http://127.0.0.1:{port}{probe['path']}"]
        else:
            check = ["bash", "-c", f"</dev/tcp/127.0.0.1/{container['readinessProbe']['tcpSocket']['port']}"]
        return Container(tmp_path / name, address(name, subnet=1), command, env | own, check)

    with ExitStack() as stack:
        start_all([pod("redis")], stack)
        start_all(pods := [pod(name) for name in ("ingest", "windowing", "alerts")], stack)
        assert [process.stop() for process in pods] == [0, 0, 0]
