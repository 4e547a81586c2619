import re
import socket
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from email.utils import formatdate
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from gatewatch.errors import GatewatchError
from gatewatch.settings.yaml_file import dump_yaml
from gatewatch_services.alerts.delivery import courier, make_senders
from gatewatch_services.alerts.delivery.sender import DeliveryError
from gatewatch_services.alerts.delivery.syslog import cef
from gatewatch_services.alerts.delivery.webhook import retry_after
from gatewatch_services.alerts.events import make_event, trial_event
from gatewatch_services.cli import app
from tests.services.alerts.helpers import AWKWARD, make_site, raise_alert, unfilmed
from tests.services.alerts.peers import SECRET, Mosquitto, Receiver, Rsyslog, program
from tests.support import eventually

TRIAL = trial_event("riverside", "cam-1", "gate-1")


@pytest.fixture
def peers(tmp_path, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    peers = Receiver(), Mosquitto(tmp_path), Rsyslog(tmp_path)
    yield peers
    for peer in peers:
        peer.stop()


@pytest.fixture
def site_file(tmp_path, peers):
    receiver, mosquitto, rsyslog = peers
    site = make_site(
        tmp_path,
        webhooks=[receiver.settings()],
        mqtt=[{"name": "broker", "host": "127.0.0.1", "port": mosquitto.port, "tls": False}],
        syslog=[{"name": "siem", "host": "127.0.0.1", "port": rsyslog.port, "transport": "tcp"}],
    )
    (tmp_path / "site.yaml").write_text(dump_yaml(site), "utf-8")
    return tmp_path / "site.yaml"


@pytest.fixture
def delivering(start, tmp_path):
    @contextmanager
    def delivering(**destinations):
        site = make_site(tmp_path, **destinations)
        service = start(site, make_senders(site))
        with service.working(unfilmed):
            yield service

    return delivering


@contextmanager
def until_killed(site_file):
    """Yields a function that raises alerts and returns their ids."""
    command = [sys.executable, "-m", "tests.services.alerts.station_process", site_file]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parents[3], **pipes) as process:

        def raise_alerts(times):
            print(*times, sep="\n", file=process.stdin, flush=True)
            return {process.stdout.readline().strip() for _ in times}

        try:
            yield raise_alerts
        finally:
            process.kill()


def test_every_alert_reaches_real_peers_through_outages_and_a_kill(peers, site_file):
    receiver, mosquitto, rsyslog = peers
    mosquitto.start_and_subscribe()
    rsyslog.start()
    with until_killed(site_file) as raise_alerts:
        raised = raise_alerts(range(5))
        eventually(lambda: mosquitto.ids() == rsyslog.ids() == raised)  # The dead webhook delays neither.
        mosquitto.stop()
        rsyslog.stop()
        raised |= raise_alerts(range(5, 40))
    receiver.start()
    mosquitto.start_and_subscribe()
    rsyslog.start()
    with until_killed(site_file) as raise_alerts:
        raised |= raise_alerts(range(35, 45))
        assert len(raised) == 45
        eventually(lambda: receiver.ids() == mosquitto.ids() == rsyslog.ids() == raised)
        eventually(lambda: mosquitto.payloads("availability")[-1] == b"online")
    eventually(lambda: mosquitto.payloads("availability")[-1] == b"offline")


def test_the_test_alert_command_reports_on_each_destination(peers, site_file):
    receiver, mosquitto, _ = peers
    receiver.start()
    mosquitto.start_and_subscribe()
    result = CliRunner().invoke(app, ["test-alert", "--site", str(site_file), "--no-kafka"])
    assert result.exit_code == 1
    assert re.fullmatch(r"hook: sent\nbroker: sent\nsiem: failed: .*refused\n", result.stdout)
    assert [event["type"] for event in receiver.events] == ["gatewatch.alert.test"]
    eventually(lambda: mosquitto.payloads("alert/test"))
    assert not mosquitto.payloads("availability")


def test_a_webhook_honours_retry_after_and_follows_no_redirect(peers, delivering):
    receiver = peers[0]
    receiver.answers += [(307, {"location": "/elsewhere"}), (429, {"retry-after": "2"})]
    receiver.start()
    with delivering(webhooks=[receiver.settings()]) as service:
        raise_alert(service, 1)
        eventually(receiver.ids)
        eventually(lambda: service.couriers[0].state().backlog == 0)
    paths, times = zip(*receiver.attempts, strict=True)
    assert paths == ("/in",) * 3
    assert times[2] - times[1] >= 2


def test_retry_after_may_be_a_date_or_nonsense():
    assert 3000 < retry_after(formatdate(time.time() + 3600, usegmt=True)) <= 3600
    assert [retry_after(header) for header in ("", "soon", "-5", "nan", "7")] == [0, 0, 0, 0, 7]


def test_an_event_that_is_refused_holds_up_no_other_and_is_kept(peers, delivering):
    receiver = peers[0]
    receiver.answers.append((422, {}))
    receiver.start()
    with delivering(webhooks=[receiver.settings()]) as service:
        refused, second = raise_alert(service, 1), raise_alert(service, 2)
        eventually(lambda: receiver.ids() == {second} and service.couriers[0].state().backlog == 1)
        assert service.couriers[0].state().error == "HTTP 422"
        service.store.database.write("UPDATE outbox SET due = due - ?", (courier.REFUSED_PAUSE,))
        service.store.outbox.announce()
        eventually(lambda: refused in receiver.ids())


def test_each_destination_has_its_own_filter(peers, delivering):
    receiver = peers[0]
    receiver.start()
    only = {"events": ["alert", "review"], "kinds": ["sneak_under"], "gates": ["gate-2"]}
    with delivering(webhooks=[receiver.settings(only=only)]) as service:
        raise_alert(service, 1, gate="gate-2")
        raise_alert(service, 2, behaviour="sneak_under")
        raise_alert(service, 3, behaviour="sneak_under", gate="gate-2", stature=1)
        wanted = raise_alert(service, 4, behaviour="sneak_under", gate="gate-2")
        service.store.ledger.review(wanted, "confirmed", "ada")
        eventually(lambda: len(receiver.events) == 2)
    assert [(event["data"]["id"], event["data"]["status"]) for event in receiver.events] == [
        (wanted, "new"),
        (wanted, "confirmed"),
    ]


def test_a_filter_on_a_gate_that_does_not_exist_stops_the_start(peers, tmp_path):
    with pytest.raises(GatewatchError, match="'hook' asks for 'gate1'"):
        make_senders(make_site(tmp_path, webhooks=[peers[0].settings(only={"gates": ["gate1"]})]))


@pytest.mark.parametrize(("secret", "cause"), [("", "needs the environment"), ("hunter2", "base64")])
def test_a_missing_or_weak_secret_stops_the_start(peers, tmp_path, monkeypatch, secret, cause):
    monkeypatch.setenv("HOOK_SECRET", secret)
    with pytest.raises(GatewatchError, match=cause):
        make_senders(make_site(tmp_path, webhooks=[peers[0].settings()]))


@pytest.mark.parametrize(
    ("password", "topic", "trusted", "cause"),
    [
        ("right", "allowed", True, None),
        ("wrong", "allowed", True, "the broker refused"),
        ("right", "forbidden", True, "the broker refused"),
        ("right", "allowed", False, "cannot connect"),
    ],
)
def test_mqtt_with_tls_and_a_login(
    peers, tmp_path, certificate, monkeypatch, password, topic, trusted, cause
):
    mosquitto, passwords, rules = peers[1], tmp_path / "passwords", tmp_path / "rules"
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", passwords, "gatewatch", "right"], check=True)
    rules.write_text("user gatewatch\ntopic write allowed/#\n")
    mosquitto.start(
        f"certfile {certificate}", f"keyfile {certificate}", f"password_file {passwords}", f"acl_file {rules}"
    )
    monkeypatch.setenv("MQTT_PASSWORD", password)
    broker = {"name": "broker", "host": "127.0.0.1", "port": mosquitto.port, "topic": topic, "timeout": 60}
    broker |= {
        "username": "gatewatch",
        "password_env": "MQTT_PASSWORD",
        "authority": certificate if trusted else None,
    }
    (sender,) = make_senders(make_site(tmp_path, mqtt=[broker]))
    try:
        with pytest.raises(DeliveryError, match=cause) if cause else nullcontext():
            sender.send([TRIAL.model_dump_json()])
    finally:
        sender.close()


def test_syslog_over_tls_counts_its_octets(tmp_path, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)

    def collect():
        with context.wrap_socket(listener.accept()[0], server_side=True) as peer, peer.makefile("rb") as file:
            return file.read()

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        received = pool.submit(collect)
        siem = {
            "name": "siem",
            "host": "127.0.0.1",
            "port": listener.getsockname()[1],
            "authority": certificate,
        }
        make_senders(make_site(tmp_path, syslog=[siem]))[0].send([TRIAL.model_dump_json()])
    length, line = received.result().split(b" ", 1)
    assert int(length) == len(line)
    assert line.endswith(cef(TRIAL).encode())


def extension_of(line):
    """Reads a CEF line by the format's own rules."""
    extension = line.split("|", 7)[7]
    _, *pairs = re.split(r"(?:^| )(\w+)=", extension)
    unescaped = {"n": "\n", "r": "\r"}
    values = (
        re.sub(r"\\(.)", lambda match: unescaped.get(match[1], match[1]), value) for value in pairs[1::2]
    )
    return dict(zip(pairs[::2], values, strict=True))


@pytest.mark.parametrize("transport", ["tcp", "udp"])
def test_text_stays_text_in_the_line_that_rsyslog_writes(peers, delivering, transport):
    rsyslog = peers[2]
    rsyslog.start()
    siem = {"name": "siem", "host": "127.0.0.1", "port": rsyslog.port, "transport": transport}
    with delivering(syslog=[siem | {"only": {"events": ["review"]}}]) as service:
        service.store.ledger.review(
            raise_alert(service, 1, gate=AWKWARD), "confirmed", "ada", note=AWKWARD + " é"
        )
        (line,) = eventually(rsyslog.lines)
    assert line.split("|")[4:7] == ["alert.reviewed", "Alert reviewed: jump over", "1"]
    fields = extension_of(line)
    assert (fields["cs2"], fields["cs6"], fields["suser"]) == (AWKWARD, AWKWARD + " é", "ada")


@given(st.text("ab =|\\\n\rné", min_size=1))
def test_any_note_comes_back_out_of_cef(note):
    line = cef(
        make_event("riverside", "gatewatch.alert.reviewed", TRIAL.data.model_copy(update={"note": note}))
    )
    assert len(line.splitlines()) == 1
    assert extension_of(line)["cs6"] == note
