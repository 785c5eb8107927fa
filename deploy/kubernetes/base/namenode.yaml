# Each pod has a service of its own, whose address outlives it. Clients find the leader themselves.
apiVersion: v1
kind: Service
metadata: { name: namenode-0 }
spec:
  selector: { statefulset.kubernetes.io/pod-name: namenode-0 }
  publishNotReadyAddresses: true
  ports: [{ name: grpc, port: 8020 }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: namenode }
spec:
  # More than one needs PostgreSQL: see ../failover.
  replicas: 1
  serviceName: namenode
  podManagementPolicy: Parallel
  selector:
    matchLabels: &labels { app.kubernetes.io/component: namenode }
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
          command: [mrctl, serve, namenode, --data-dir=/data]
          ports: [{ name: grpc, containerPort: 8020 }]
          resources:
            requests: { cpu: 500m, memory: 2Gi }
          volumeMounts: [{ name: data, mountPath: /data }]
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 10Gi } }
