apiVersion: v1
kind: Service
metadata: { name: web }
spec:
  selector: { app.kubernetes.io/component: web }
  ports: [{ name: https, port: 9870 }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:
  # A sign-in link works only at the process that made it.
  replicas: 1
  selector:
    matchLabels: &labels { app.kubernetes.io/component: web }
  template:
    metadata: { labels: *labels }
    spec:
      containers:
        - name: main
          command: [mrctl, serve, web]
          ports: [{ name: https, containerPort: 9870 }]
          resources:
            requests: { cpu: 100m, memory: 512Mi }
