# Meets the `restricted` Pod Security Standard. The target in kustomization.yaml overrides the kind.
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: any }
spec:
  template:
    spec:
      # A job is code, and gets no way into Kubernetes.
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Makes the pod's pause process the first one, which reaps what tasks leave behind.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each start would walk through every block.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: main
          image: mrcluster
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            - { name: home, mountPath: /home/mrcluster }
      volumes:
        - { name: tmp, emptyDir: {} }
        - { name: home, emptyDir: {} }
