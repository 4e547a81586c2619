# One image for every service and for Ray's pods. Build it from the checkout's root.
FROM python:3.11-slim-bookworm

# Health checks, Compose's and KubeRay's, use wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --home-dir /data gatewatch

# `serve,train` adds torch, which replicas need to use a GPU.
ARG EXTRAS=serve
RUN --mount=target=/source pip install --no-cache-dir -c /source/constraints.txt "/source[${EXTRAS}]"

# With this file in its home, Ray does not ask cloud metadata services where it runs.
RUN mkdir /home/ray && echo '{}' > /home/ray/ray_bootstrap_config.yaml && chown -R gatewatch /home/ray
ENV HOME=/home/ray RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled

USER 10001:10001
WORKDIR /data
CMD ["gatewatch", "--help"]
