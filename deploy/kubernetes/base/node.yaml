# A node is a datanode and the worker beside it.
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: node }
spec:
  # `kubectl scale` owns the number of replicas. Given here, each `apply` would reset it, and so
  # stop nodes that hold data.
  serviceName: node
  podManagementPolicy: Parallel
  # In a rollout, time for one datanode to report its blocks before the next one stops.
  minReadySeconds: 15
  selector:
    matchLabels: &labels { app.kubernetes.io/component: node }
  template:
    metadata: { labels: *labels }
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector: { matchLabels: *labels }
      containers:
        - name: main
          command: [mrctl, serve, node, --data-dir=/data]
          env:
            # An address, since a name would lead to the pod's former one until caches expire.
            - name: MRCLUSTER_ADVERTISE
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
            # Where pods share a machine, no block is kept on that machine alone.
            - name: MRCLUSTER_RACK
              valueFrom: { fieldRef: { fieldPath: spec.nodeName } }
          ports:
            - { name: datanode, containerPort: 9866 }
            - { name: shuffle, containerPort: 13562 }
          # The worker takes its slots and its memory from the limits.
          resources:
            requests: { cpu: "1", memory: 4Gi }
            limits: { cpu: "2", memory: 4Gi }
          volumeMounts: [{ name: data, mountPath: /data }]
          startupProbe:
            exec: &both
              command: [sh, -c, "find /dev/shm/health/* -newermt '-20 seconds' | wc -l | grep -qx 2"]
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
          readinessProbe: { exec: *both, periodSeconds: 10, timeoutSeconds: 5 }
          livenessProbe: { exec: *both, periodSeconds: 20, timeoutSeconds: 5, failureThreshold: 6 }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 100Gi } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: node }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: mrcluster, app.kubernetes.io/component: node }
