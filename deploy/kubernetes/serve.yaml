# The HTTP service. It keeps no state, so any number can run.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: serve
  namespace: fetchward
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: fetchward, app.kubernetes.io/component: serve }
  template:
    metadata:
      labels: { app.kubernetes.io/name: fetchward, app.kubernetes.io/component: serve }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9100" }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # A Service named fetchward would set FETCHWARD_PORT, an unknown setting.
      terminationGracePeriodSeconds: 145 # The pause below, and the longest call.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: serve
          image: registry.invalid/fetchward
          # Not the image's entrypoint, which needs root to load nftables rules. NetworkPolicies stand in for those.
          command: [tini, --, fetchward]
          args: [serve, --host, 0.0.0.0, --metrics-host, 0.0.0.0, --metrics-port, "9100"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          env:
            - name: FETCHWARD_CONFIG
              value: /etc/fetchward/fetchward.toml
            - name: REDIS_SERVE_PASSWORD
              valueFrom: { secretKeyRef: { name: passwords, key: REDIS_SERVE_PASSWORD } }
            - name: FETCHWARD_REDIS_URL
              value: redis://serve:$(REDIS_SERVE_PASSWORD)@redis:6379/0
            - name: SERVE_KEY
              valueFrom: { secretKeyRef: { name: passwords, key: SERVE_KEY } }
          ports:
            - { name: http, containerPort: 8750 }
            - { name: metrics, containerPort: 9100 }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          lifecycle:
            preStop: # SIGTERM closes the port at once, so first let the Service stop sending calls here.
              exec: { command: [sleep, "5"] }
          volumeMounts:
            - { name: settings, mountPath: /etc/fetchward, readOnly: true }
      volumes:
        - name: settings
          configMap: { name: settings }
---
apiVersion: v1
kind: Service
metadata:
  name: serve
  namespace: fetchward
spec:
  selector: { app.kubernetes.io/name: fetchward, app.kubernetes.io/component: serve }
  ports:
    - { name: http, port: 8750, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: serve
  namespace: fetchward
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: fetchward, app.kubernetes.io/component: serve }
