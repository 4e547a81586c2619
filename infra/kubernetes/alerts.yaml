# One for each station: it owns that station's SQLite file.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: alerts}
spec:
  serviceName: alerts
  replicas: 1
  selector: {matchLabels: {app: alerts}}
  template:
    metadata: {labels: {app: alerts}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: alerts
          image: gatewatch
          command: [gatewatch, alerts, --site, /station/site.yaml]
          envFrom: [{configMapRef: {name: gatewatch}}, {secretRef: {name: gatewatch}}]
          env: [{name: GATEWATCH_ALERTS__HOST, value: 0.0.0.0}]
          ports: [{name: metrics, containerPort: 9104}, {name: console, containerPort: 8080}]
          startupProbe: {httpGet: {path: /healthz, port: metrics}, failureThreshold: 12}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}}
          resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 1Gi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: station, mountPath: /station}, {name: data, mountPath: /data}]
      volumes: [{name: station, configMap: {name: station}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: alerts}
spec:
  selector: {app: alerts}
  publishNotReadyAddresses: true # Staff keep the console while Kafka is away.
  ports: [{name: console, port: 8080}]
