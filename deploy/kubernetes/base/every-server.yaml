apiVersion: apps/v1
kind: StatefulSet
metadata: { name: any }
spec:
  template:
    spec:
      containers:
        - name: main
          env:
            # Each process keeps touching a file of its own here, for as long as it answers calls.
            - { name: MRCLUSTER_HEALTH_DIR, value: /dev/shm/health }
          volumeMounts:
            - { name: settings, mountPath: /etc/mrcluster, readOnly: true }
      volumes:
        - name: settings
          secret:
            secretName: mrcluster
            defaultMode: 0440
            items:
              - { key: settings.yaml, path: settings.yaml }
              - { key: token, path: credentials/token }
              - { key: ca.pem, path: credentials/ca.pem }
              - { key: server.pem, path: credentials/server.pem }
              - { key: server.key, path: credentials/server.key }
