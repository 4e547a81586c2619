"""Print each alert on the `alerts` topic. Usage: python read_alerts.py [BROKER [TOPIC]]"""

import json
import sys

from kafka import KafkaConsumer

broker = sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:9092"
topic = sys.argv[2] if len(sys.argv) > 2 else "alerts"

seen = set()  # An alert can arrive twice, always under the same id.
for record in KafkaConsumer(topic, bootstrap_servers=broker, auto_offset_reset="earliest"):
    event = json.loads(record.value)
    if event["type"] == "gatewatch.alert.raised" and event["id"] not in seen:
        seen.add(event["id"])
        alert = event["data"]
        print(event["id"], event["time"], event["station"], alert["gate"], alert["alert"], flush=True)
