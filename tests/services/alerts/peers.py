"""Real receivers on loopback, which can be stopped and started again on the same port."""

import base64
import getpass
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from standardwebhooks import Webhook

from infra.local.servers import free_port
from tests.support import eventually

SECRET = "whsec_" + base64.b64encode(b"a key that only these tests use").decode()


def program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    assert path, f"these tests need {name}: run `make programs`"
    return path


class Daemon:
    def __init__(self, folder):
        self.folder, self.port, self.process = folder, free_port(), None

    def launch(self, *command):
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(self._listens)

    def _listens(self):
        assert self.process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()


class Mosquitto(Daemon):
    def __init__(self, folder):
        super().__init__(folder)
        self.messages, self._subscriber = [], None

    def start(self, *settings):
        lines = [f"user {getpass.getuser()}", "log_dest none", f"listener {self.port} 127.0.0.1"]
        (config := self.folder / "mosquitto.conf").write_text("\n".join([*lines, *settings, ""]))
        self.launch(program("mosquitto"), "-c", config)

    def start_and_subscribe(self):
        self.start("allow_anonymous true")
        subscribed = threading.Event()
        client = self._subscriber = Client(CallbackAPIVersion.VERSION2)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, message: self.messages.append((message.topic, message.payload))
        client.connect("127.0.0.1", self.port)
        client.subscribe("gatewatch/#", qos=1)
        client.loop_start()
        assert subscribed.wait(60)

    def stop(self):
        if self._subscriber:
            self._subscriber.disconnect()
            self._subscriber.loop_stop()
        super().stop()

    def payloads(self, subtopic):
        return [payload for topic, payload in self.messages if topic == f"gatewatch/riverside/{subtopic}"]

    def ids(self):
        return {json.loads(payload)["id"] for payload in self.payloads("alert/raised")}


class Rsyslog(Daemon):
    def start(self):
        (config := self.folder / "rsyslog.conf").write_text(f"""
            global(workDirectory="{self.folder}")
            module(load="imtcp")
            module(load="imudp")
            input(type="imudp" address="127.0.0.1" port="{self.port}")
            input(type="imtcp" address="127.0.0.1" port="{self.port}")
            template(name="message" type="string" string="%msg%\\n")
            if $app-name == "gatewatch" then
                action(type="omfile" file="{self.folder}/cef.log" template="message")
        """)
        self.launch(program("rsyslogd"), "-n", "-f", config, "-i", self.folder / "rsyslog.pid")

    def lines(self):
        log = self.folder / "cef.log"
        return log.read_text("utf-8").split("\n")[:-1] if log.exists() else []

    def ids(self):
        return {line.split("externalId=")[1].split()[0] for line in self.lines()}


class Receiver:
    """Verifies each webhook with the reference library. Gives the `answers` first, and then 204."""

    def __init__(self):
        self.port, self.answers, self.attempts, self.events, self._server = free_port(), [], [], [], None

    def start(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                event = Webhook(SECRET).verify(body, dict(self.headers))
                assert event["id"] == self.headers["webhook-id"]
                assert self.headers["content-type"] == "application/cloudevents+json"
                status, headers = receiver.answers.pop(0) if receiver.answers else (204, {})
                receiver.attempts.append((self.path, time.monotonic()))
                if status == 204:
                    receiver.events.append(event)
                self.send_response(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()

    def settings(self, **more):
        return {
            "name": "hook",
            "url": f"http://127.0.0.1:{self.port}/in",
            "secret_env": "HOOK_SECRET",
            **more,
        }

    def ids(self):
        return {event["id"] for event in self.events}
