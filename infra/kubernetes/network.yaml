# Ray's processes listen on every interface, so the namespace is closed but for these ports.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: gatewatch}
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {}}]
    - from: [{namespaceSelector: {matchLabels: {gatewatch-access: kuberay}}}]
      ports: [{port: 8265}, {port: 8000}]
    - from: [{namespaceSelector: {matchLabels: {gatewatch-access: metrics}}}]
      ports: [{port: 9101, endPort: 9104}]
    - from: [{namespaceSelector: {matchLabels: {gatewatch-access: proxy}}}]
      ports: [{port: 8080}, {port: 8765}]
