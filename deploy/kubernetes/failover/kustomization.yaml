# The base, with its state in PostgreSQL and a standby for the namenode and the coordinator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, namenode.yaml, coordinator.yaml]
labels:
  - pairs: { app.kubernetes.io/name: mrcluster }
patches:
  - path: standby.yaml
    target: { kind: StatefulSet, name: namenode|coordinator }
