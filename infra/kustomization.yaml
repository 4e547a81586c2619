# kubectl apply -k infra. See docs/deployment.md for the secret that it needs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gatewatch

resources:
  - kubernetes/network.yaml
  - kubernetes/redis.yaml
  - kubernetes/ingest.yaml
  - kubernetes/windowing.yaml
  - kubernetes/inference.yaml
  - kubernetes/alerts.yaml

images:
  - {name: gatewatch, newName: gatewatch, newTag: 0.1.0}

configMapGenerator:
  - name: station
    files: [station/site.yaml]
  - name: gatewatch
    options: {disableNameSuffixHash: true} # Kustomize does not rename it inside a RayService.
    literals:
      - GATEWATCH_METRICS_HOST=0.0.0.0
      - GATEWATCH_STREAM__KAFKA__BROKERS=kafka-bootstrap.kafka:9092
      - GATEWATCH_STREAM__REDIS__HOST=redis
      - RAY_SERVE_THROUGHPUT_OPTIMIZED=1
      - RAY_SERVE_ENABLE_DIRECT_INGRESS=0
