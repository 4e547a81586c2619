"""Starts, kills and restarts the servers as child processes."""

import hashlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self, TypeVar

POM = Path(__file__).with_name("pom.xml")
ROOT = POM.parents[2]
GATEWATCH = (sys.executable, "-m", "gatewatch_services")
CLUSTER_ID = "Z2F0ZXdhdGNoLWxvY2FsIQ"
START_SECONDS = 180

Found = TypeVar("Found")


def wait_for(condition: Callable[[], Found], what: str, seconds: float = START_SECONDS) -> Found:
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:g} s for {what}")
        time.sleep(0.1)
    return found


def free_port() -> int:
    """Below the range that the kernel hands out, so that it stays free while its server restarts."""
    while True:
        port = 10_000 + int.from_bytes(os.urandom(2)) % 22_000
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def program(name: str, package: str) -> str:
    if path := shutil.which(name):
        return path
    raise FileNotFoundError(f"{name} is not installed; on Debian and Ubuntu: apt install {package}")


def fetch_kafka() -> Path:
    """The folder of Kafka's jars, fetched through Maven the first time."""
    jars = ROOT / ".stack" / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:8]}"
    if not jars.is_dir():
        jars.parent.mkdir(exist_ok=True)
        partial = Path(tempfile.mkdtemp(dir=jars.parent))
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
        maven = program("mvn", "maven default-jre-headless")
        subprocess.run([maven, "-q", "-B", "-f", POM, goal, f"-DoutputDirectory={partial}"], check=True)
        partial.rename(jars)
    return jars


class Process:
    """A command whose output goes to a log file, and which can be killed and started again."""

    def __init__(
        self, command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.command, self.log, self.env = command, log, dict(env or {})
        self._child: subprocess.Popen[bytes] | None = None
        self._terminated: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int:
        assert self._child
        return self._child.pid

    def ready(self) -> bool:
        return True

    def launch(self) -> Self:
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self._child = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | self.env,
                cwd=self.log.parent,
                process_group=0,  # Ctrl-C goes to the parent, which stops its children in order.
            )
        return self

    def wait_until_ready(self) -> Self:
        def ready_or_failed() -> bool:
            if self.exit_code is not None:
                raise RuntimeError(
                    f"{self.log.stem} exited with {self.exit_code}:\n{self.log.read_text()[-3000:]}"
                )
            return self.ready()

        wait_for(ready_or_failed, f"{self.log.stem} to start; see {self.log}")
        return self

    def start(self) -> Self:
        return self.launch().wait_until_ready()

    @property
    def exit_code(self) -> int | None:
        return self._child.poll() if self._child else None

    def kill(self) -> None:
        """As kill -9."""
        if self._child:
            self._child.kill()
            self._child.wait()

    def terminate(self) -> None:
        """Once only: a second SIGTERM would cut Ray's shutdown short."""
        if self._child and self._child is not self._terminated:
            self._terminated = self._child
            self._child.terminate()

    def stop(self, seconds: float = 60) -> int | None:
        """SIGTERM, then SIGKILL if it lingers. Returns the exit code."""
        if self._child:
            self.terminate()
            try:
                self._child.wait(seconds)
            except subprocess.TimeoutExpired:
                self.kill()
        return self.exit_code

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_: object) -> None:
        self.stop()


class Redis(Process):
    """Writes nothing to disk, so a restart loses everything."""

    def __init__(self, folder: Path, port: int | None = None, options: Sequence[str] = ()) -> None:
        self.port = port or free_port()
        command = [program("redis-server", "redis-server"), "--bind", "127.0.0.1", "--port", str(self.port)]
        limits = ["--save", "", "--maxmemory", "2gb", "--maxmemory-policy", "volatile-ttl"]
        super().__init__([*command, *limits, *options], folder / "redis.log")

    def ready(self) -> bool:
        return listening(self.port)


class Kafka(Process):
    """One KRaft node. `listeners` adds named ones as (protocol, port); `properties` overrides anything."""

    def __init__(
        self,
        folder: Path,
        port: int | None = None,
        listeners: Mapping[str, tuple[str, int]] | None = None,
        properties: Mapping[str, str] | None = None,
        format_options: Sequence[str] = (),
    ) -> None:
        self.port, controller = port or free_port(), free_port()
        every = {
            "PLAINTEXT": ("PLAINTEXT", self.port),
            **(listeners or {}),
            "CONTROLLER": ("PLAINTEXT", controller),
        }
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, (_, port) in every.items()),
            "listener.security.protocol.map": ",".join(f"{name}:{kind}" for name, (kind, _) in every.items()),
            "log.dirs": folder / "kafka",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "share.coordinator.state.topic.replication.factor": 1,
            "group.initial.rebalance.delay.ms": 0,
            # After a crash the node must outwait its own old registration.
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 1000,
            "log.retention.check.interval.ms": 30_000,
            "log.cleaner.dedupe.buffer.size": 8_000_000,
            "num.network.threads": 1,
            "num.io.threads": 2,
            **(properties or {}),
        }
        folder.mkdir(parents=True, exist_ok=True)
        config = folder / "kafka.properties"
        config.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        java = [program("java", "default-jre-headless"), "-cp", f"{fetch_kafka()}/*", "-Xmx512m"]
        java += [
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        ]
        super().__init__([*java, "kafka.Kafka", config], folder / "kafka.log")
        if not (folder / "kafka" / "meta.properties").exists():
            storage = [
                "kafka.tools.StorageTool",
                "format",
                "-t",
                CLUSTER_ID,
                "-c",
                str(config),
                *format_options,
            ]
            subprocess.run([*java, *storage], check=True, stdout=subprocess.DEVNULL)

    def ready(self) -> bool:
        return listening(self.port)
