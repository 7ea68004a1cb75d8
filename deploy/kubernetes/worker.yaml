# No `replicas`, so that applying this again leaves the number to `kubectl scale` or to KEDA.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
  namespace: fetchward
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: fetchward, app.kubernetes.io/component: worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: fetchward, app.kubernetes.io/component: worker }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9100" }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # A Service named fetchward would set FETCHWARD_PORT, an unknown setting.
      terminationGracePeriodSeconds: 140 # The longest job, and then time to store its result.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: registry.invalid/fetchward
          # Not the image's entrypoint, which needs root to load nftables rules. NetworkPolicies stand in for those.
          command: [tini, --, fetchward]
          args: [worker, --concurrency, "100", --metrics-host, 0.0.0.0, --metrics-port, "9100"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          env:
            - name: FETCHWARD_CONFIG
              value: /etc/fetchward/fetchward.toml
            - name: REDIS_WORKER_PASSWORD
              valueFrom: { secretKeyRef: { name: passwords, key: REDIS_WORKER_PASSWORD } }
            - name: FETCHWARD_REDIS_URL
              value: redis://worker:$(REDIS_WORKER_PASSWORD)@redis:6379/0
          ports:
            - { name: metrics, containerPort: 9100 }
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { cpu: "2", memory: 4Gi } # 2 GiB for the worker and its parsers, and 1 GiB for each browser.
          # Only readiness asks Redis, so that a failover restarts no worker.
          startupProbe:
            httpGet: { path: /metrics, port: metrics }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            exec: { command: [fetchward, status, --local] }
            periodSeconds: 15
            timeoutSeconds: 15
          livenessProbe:
            httpGet: { path: /metrics, port: metrics }
            timeoutSeconds: 10
            failureThreshold: 6
          volumeMounts:
            - { name: settings, mountPath: /etc/fetchward, readOnly: true }
      volumes:
        - name: settings
          configMap: { name: settings }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: worker
  namespace: fetchward
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: fetchward, app.kubernetes.io/component: worker }
