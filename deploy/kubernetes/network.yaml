# NetworkPolicies add up. The first allows nothing, and worker-egress.yaml adds the web for workers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: default-deny
  namespace: fetchward
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-redis-and-dns
  namespace: fetchward
spec:
  podSelector:
    matchExpressions:
      - { key: app.kubernetes.io/component, operator: In, values: [worker, serve, flower] }
  policyTypes: [Egress]
  egress:
    - ports: [{ protocol: TCP, port: 6379 }]
      to:
        - podSelector:
            matchLabels: { app.kubernetes.io/component: redis }
    - ports: [{ protocol: UDP, port: 53 }, { protocol: TCP, port: 53 }]
      to:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: kube-system }
          podSelector:
            matchLabels: { k8s-app: kube-dns }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: redis-ingress
  namespace: fetchward
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/component: redis }
  policyTypes: [Ingress]
  ingress:
    - ports: [{ protocol: TCP, port: 6379 }]
      from:
        - podSelector:
            matchExpressions:
              - { key: app.kubernetes.io/component, operator: In, values: [worker, serve, flower] }
        - namespaceSelector: # Those of Python clients and Celery producers.
            matchLabels: { fetchward/redis: allowed }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: serve-ingress
  namespace: fetchward
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/component: serve }
  policyTypes: [Ingress]
  ingress:
    - ports: [{ protocol: TCP, port: 8750 }]
      from:
        - namespaceSelector: {} # Any pod of the cluster. It still needs a key.
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: metrics-ingress
  namespace: fetchward
spec:
  podSelector:
    matchExpressions:
      - { key: app.kubernetes.io/component, operator: In, values: [worker, serve] }
  policyTypes: [Ingress]
  ingress:
    - ports: [{ protocol: TCP, port: 9100 }]
      from:
        - namespaceSelector:
            matchLabels: { fetchward/metrics: allowed }
