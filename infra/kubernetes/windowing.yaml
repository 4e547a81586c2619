# Up to one replica for each partition of the skeletons topic.
apiVersion: apps/v1
kind: Deployment
metadata: {name: windowing}
spec:
  replicas: 2
  selector: {matchLabels: {app: windowing}}
  template:
    metadata: {labels: {app: windowing}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: windowing
          image: gatewatch
          command: [gatewatch, windowing, --site, /station/site.yaml]
          envFrom: [{configMapRef: {name: gatewatch}}, {secretRef: {name: gatewatch}}]
          ports: [{name: metrics, containerPort: 9102}]
          startupProbe: {httpGet: {path: /healthz, port: metrics}, failureThreshold: 12}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}}
          resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 1Gi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: station, mountPath: /station}]
      volumes: [{name: station, configMap: {name: station}}]
