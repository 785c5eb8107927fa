apiVersion: v1
kind: Service
metadata: { name: coordinator-1 }
spec:
  selector: { statefulset.kubernetes.io/pod-name: coordinator-1 }
  publishNotReadyAddresses: true
  ports: [{ name: grpc, port: 8032 }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: coordinator }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: mrcluster, app.kubernetes.io/component: coordinator }
