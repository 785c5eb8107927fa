# A place to run `dfs` and `mrctl`: kubectl exec deployment/client -- dfs ls /
apiVersion: apps/v1
kind: Deployment
metadata: { name: client }
spec:
  selector:
    matchLabels: &labels { app.kubernetes.io/component: client }
  template:
    metadata: { labels: *labels }
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          command:
            - sh
            - -c
            - until mrctl connect /etc/mrcluster/client.yaml; do sleep 2; done; exec sleep infinity
          env: [{ name: MRCLUSTER_HOME, value: /home/mrcluster/.mrcluster }]
          resources:
            requests: { cpu: 10m, memory: 256Mi }
          volumeMounts: [{ name: connection, mountPath: /etc/mrcluster, readOnly: true }]
          startupProbe:
            exec: { command: [test, -f, /home/mrcluster/.mrcluster/settings.yaml] }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
      volumes:
        - name: connection
          secret:
            secretName: mrcluster
            defaultMode: 0440
            items: [{ key: client.yaml, path: client.yaml }]
