"""Every Prometheus metric. Each has labels, so a service exposes only those that it uses."""

from prometheus_client import Counter, Gauge, Histogram

_CAMERA = ("station", "camera")
_LATENCIES = (0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.25, 1.5, 2, 3, 5, 10, 30, 120)
_DURATIONS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

# Any service
DROPS = Counter("gatewatch_drops", "Messages, frames or opinions given up.", ("what", "cause"))
DEAD_LETTERS = Counter("gatewatch_dead_letters", "Messages refused, by the topic they were on.", ("topic",))
CONSUMER_LAG = Gauge("gatewatch_consumer_lag", "Messages waiting for this instance.", ("group", "topic"))
CONSUMED = Counter("gatewatch_consumed", "Messages read by this instance.", ("group", "topic"))
PARTITIONS = Gauge("gatewatch_partitions", "Partitions that this instance holds.", ("group", "topic"))
REACHABLE = Gauge("gatewatch_reachable", "1 while Kafka, Redis or Ray answers.", ("component",))

# Ingest
FRAMES = Counter("gatewatch_frames", "Frames read from a camera.", _CAMERA)
CAMERA_LAST_SEEN = Gauge(
    "gatewatch_camera_last_seen_timestamp_seconds",
    "When a camera last reported; at first, when ingest started it.",
    _CAMERA,
)
BUFFERED_BYTES = Gauge("gatewatch_buffered_bytes", "Waiting in ingest for the broker.", ("topic",))

# Windowing
GAPS = Counter("gatewatch_gaps", "Skeleton messages missing from a camera's sequence.", _CAMERA)
TAKEOVERS = Counter(
    "gatewatch_takeovers", "Partitions taken over, by where their tracks came from.", ("source",)
)

# Inference
BATCH_SIZE = Histogram(
    "gatewatch_batch_size", "Clips in a call to a model.", ("model",), buckets=(1, 2, 4, 8, 16, 32, 64)
)
MODEL_SECONDS = Histogram("gatewatch_model_seconds", "A call to a model.", ("model",), buckets=_DURATIONS)

# Alerts
PASSAGES = Counter("gatewatch_passages", "Passages stored.", ("station", "gate", "direction"))
ALERTS = Counter("gatewatch_alerts", "Alerts raised.", ("station", "gate", "kind"))
WITHHELD = Counter("gatewatch_alerts_withheld", "Alerts withheld.", ("station", "gate", "kind"))
ALERT_LATENCY = Histogram(
    "gatewatch_alert_latency_seconds", "From the crossing to the alert.", ("station",), buckets=_LATENCIES
)
FAULTS = Gauge("gatewatch_fault", "1 while a fault stands.", ("station", "kind", "subject"))
OUTBOX_BACKLOG = Gauge("gatewatch_outbox_backlog", "Events not yet delivered.", ("station", "destination"))
