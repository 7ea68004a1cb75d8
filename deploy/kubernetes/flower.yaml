# Reach it with: kubectl -n fetchward port-forward service/flower 5555
apiVersion: apps/v1
kind: Deployment
metadata:
  name: flower
  namespace: fetchward
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: fetchward, app.kubernetes.io/component: flower }
  template:
    metadata:
      labels: { app.kubernetes.io/name: fetchward, app.kubernetes.io/component: flower }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # A Service named fetchward would set FETCHWARD_PORT, an unknown setting.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: flower
          image: registry.invalid/fetchward
          command: [tini, --, fetchward]
          args: [flower, --host, 0.0.0.0]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          env:
            - name: REDIS_FLOWER_PASSWORD
              valueFrom: { secretKeyRef: { name: passwords, key: REDIS_FLOWER_PASSWORD } }
            - name: FETCHWARD_REDIS_URL
              value: redis://flower:$(REDIS_FLOWER_PASSWORD)@redis:6379/0
            - name: FLOWER_PASSWORD
              valueFrom: { secretKeyRef: { name: passwords, key: FLOWER_PASSWORD } }
          ports:
            - { name: http, containerPort: 5555 }
          resources:
            requests: { cpu: 50m, memory: 192Mi }
            limits: { memory: 512Mi }
          # Every path needs the login.
          startupProbe:
            tcpSocket: { port: http }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            tcpSocket: { port: http }
          livenessProbe:
            tcpSocket: { port: http }
            timeoutSeconds: 10
            failureThreshold: 6
---
apiVersion: v1
kind: Service
metadata:
  name: flower
  namespace: fetchward
spec:
  selector: { app.kubernetes.io/name: fetchward, app.kubernetes.io/component: flower }
  ports:
    - { name: http, port: 5555, targetPort: http }
