# The whole inference service: a dispatcher that reads Kafka, and one deployment for each model.
apiVersion: ray.io/v1
kind: RayService
metadata: {name: inference}
spec:
  serveConfigV2: |
    applications:
      - name: gatewatch
        import_path: gatewatch_services.inference.cluster:build
        route_prefix: null
  rayClusterConfig:
    rayVersion: 2.61.0
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template: &pod
        metadata: {labels: {app: inference}}
        spec:
          enableServiceLinks: false
          securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: ray
              image: gatewatch
              envFrom: [{configMapRef: {name: gatewatch}}, {secretRef: {name: gatewatch}}]
              resources: {requests: {cpu: "2", memory: 4Gi}, limits: {cpu: "2", memory: 4Gi}}
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 1
        minReplicas: 1
        maxReplicas: 4
        rayStartParams: {}
        template: *pod
