# One Redis, with no replica. Jobs and results outlast its pod, on the volume.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
  namespace: fetchward
spec:
  serviceName: redis
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: fetchward, app.kubernetes.io/component: redis }
  template:
    metadata:
      labels: { app.kubernetes.io/name: fetchward, app.kubernetes.io/component: redis }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # A Service named fetchward would set FETCHWARD_PORT, an unknown setting.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: redis
          image: registry.invalid/fetchward
          command: [tini, --, fetchward]
          args: [redis, --bind, 0.0.0.0, --dir, /data, --maxmemory, 1gb]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          env:
            - name: REDIS_CLIENT_PASSWORD
              valueFrom: { secretKeyRef: { name: passwords, key: REDIS_CLIENT_PASSWORD } }
            - name: REDIS_PRODUCER_PASSWORD
              valueFrom: { secretKeyRef: { name: passwords, key: REDIS_PRODUCER_PASSWORD } }
            - name: REDIS_SERVE_PASSWORD
              valueFrom: { secretKeyRef: { name: passwords, key: REDIS_SERVE_PASSWORD } }
            - name: REDIS_WORKER_PASSWORD
              valueFrom: { secretKeyRef: { name: passwords, key: REDIS_WORKER_PASSWORD } }
            - name: REDIS_FLOWER_PASSWORD
              valueFrom: { secretKeyRef: { name: passwords, key: REDIS_FLOWER_PASSWORD } }
          ports:
            - { name: redis, containerPort: 6379 }
          resources:
            requests: { cpu: 250m, memory: 1536Mi }
            limits: { memory: 3Gi } # Results may pass maxmemory by a quarter, and an AOF rewrite may double that.
          # Every command needs a login.
          startupProbe:
            tcpSocket: { port: redis }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            tcpSocket: { port: redis }
          livenessProbe:
            tcpSocket: { port: redis }
            timeoutSeconds: 10
            failureThreshold: 6
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 8Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: redis
  namespace: fetchward
spec:
  selector: { app.kubernetes.io/name: fetchward, app.kubernetes.io/component: redis }
  ports:
    - { name: redis, port: 6379, targetPort: redis }
