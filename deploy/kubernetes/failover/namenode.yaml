apiVersion: v1
kind: Service
metadata: { name: namenode-1 }
spec:
  selector: { statefulset.kubernetes.io/pod-name: namenode-1 }
  publishNotReadyAddresses: true
  ports: [{ name: grpc, port: 8020 }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: namenode }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: mrcluster, app.kubernetes.io/component: namenode }
