apiVersion: apps/v1
kind: StatefulSet
metadata: { name: any }
spec:
  replicas: 2
  # In a rollout, time for one to take over before the other stops.
  minReadySeconds: 15
  template:
    spec:
      containers:
        - name: main
          env:
            # A secret apart, so that it never reaches the pods that run jobs.
            - name: MRCLUSTER_DATABASE
              valueFrom: { secretKeyRef: { name: mrcluster-database, key: url } }
