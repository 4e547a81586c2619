# For recordings, the simulator and network sources. A USB camera needs ingest on its own host.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: ingest}
spec:
  serviceName: ingest
  replicas: 1
  selector: {matchLabels: {app: ingest}}
  template:
    metadata: {labels: {app: ingest}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: ingest
          image: gatewatch
          command: [gatewatch, ingest, --site, /station/site.yaml]
          envFrom: [{configMapRef: {name: gatewatch}}, {secretRef: {name: gatewatch}}]
          ports: [{name: metrics, containerPort: 9101}, {name: trackers, containerPort: 8765}]
          startupProbe: {httpGet: {path: /healthz, port: metrics}, failureThreshold: 12}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}}
          resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 1Gi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: station, mountPath: /station}, {name: data, mountPath: /data}]
      volumes: [{name: station, configMap: {name: station}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: ingest}
spec:
  selector: {app: ingest}
  publishNotReadyAddresses: true # Frames are buffered while Kafka is away.
  ports: [{name: trackers, port: 8765}]
