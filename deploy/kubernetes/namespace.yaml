# docs/kubernetes.md says how to apply this folder.
apiVersion: v1
kind: Namespace
metadata:
  name: fetchward
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted # For a Deployment, whose pods would otherwise fail unseen.
