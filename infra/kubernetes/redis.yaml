# Writes nothing to disk: it holds infrared, and all else in it can be rebuilt from Kafka.
apiVersion: apps/v1
kind: Deployment
metadata: {name: redis}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: redis}}
  template:
    metadata: {labels: {app: redis}}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 999, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: redis
          image: redis:8
          command: [redis-server, --bind, 0.0.0.0, --requirepass, $(PASSWORD), --save, "", --maxmemory, 1gb,
                    --maxmemory-policy, volatile-ttl]
          env:
            - name: PASSWORD
              valueFrom: {secretKeyRef: {name: gatewatch, key: GATEWATCH_STREAM__REDIS__PASSWORD}}
          readinessProbe: {tcpSocket: {port: 6379}}
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1536Mi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: Service
metadata: {name: redis}
spec:
  selector: {app: redis}
  ports: [{port: 6379}]
