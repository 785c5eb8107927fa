apiVersion: apps/v1
kind: StatefulSet
metadata: { name: any }
spec:
  template:
    spec:
      containers:
        - name: main
          # Ten minutes, as a namenode reads every block's record before it answers.
          startupProbe:
            exec: &answers
              command: [sh, -c, "find /dev/shm/health/* -newermt '-20 seconds' | grep -q ."]
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
          readinessProbe: { exec: *answers, periodSeconds: 10, timeoutSeconds: 5 }
          livenessProbe: { exec: *answers, periodSeconds: 20, timeoutSeconds: 5, failureThreshold: 6 }
