"""`python -m infra.local SITE`: a throwaway Kafka and Redis on their usual ports, and `gatewatch up`."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

from infra.local.servers import GATEWATCH, ROOT, Kafka, Redis, listening

KAFKA_PORT, REDIS_PORT = 9092, 6379

site, folder = Path(sys.argv[1]).absolute(), ROOT / ".stack" / "run"
if taken := [port for port in (KAFKA_PORT, REDIS_PORT) if listening(port)]:
    sys.exit(f"port {taken[0]} is in use. With your own Kafka and Redis, run: gatewatch up --site {site}")
shutil.rmtree(folder, ignore_errors=True)
signal.signal(signal.SIGTERM, signal.default_int_handler)
print(f"Starting Kafka and Redis. Their logs and the alerts go to {folder}. Ctrl-C stops.", file=sys.stderr)
with Redis(folder, REDIS_PORT), Kafka(folder, KAFKA_PORT):
    services = subprocess.Popen([*GATEWATCH, "up", "--site", site], cwd=folder)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: services.terminate())
    sys.exit(services.wait())
