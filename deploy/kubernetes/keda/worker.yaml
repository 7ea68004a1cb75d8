# Scales the workers on the queue's depth. It needs KEDA, and a Prometheus that scrapes the workers.
# KEDA's Redis scaler would not do: it reads one list, and jobs wait in a list for each priority, or parked for a host.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
  namespace: fetchward
spec:
  scaleTargetRef: { name: worker }
  minReplicaCount: 2 # Never 0, since it is workers that report the depth.
  maxReplicaCount: 20
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        # Each worker reports the whole pool's depth. Running jobs count too, or a busy pool that keeps up would shrink.
        query: max(fetchward_queue_depth) + sum(fetchward_running)
        threshold: "80" # Jobs for each worker, of its --concurrency of 100.
        ignoreNullValues: "false" # No data is a fault, and not an empty queue.
