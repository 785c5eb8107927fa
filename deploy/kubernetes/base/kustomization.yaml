# docs/kubernetes.md explains this cluster, and makes the secret that it needs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [namenode.yaml, coordinator.yaml, web.yaml, node.yaml, client.yaml]
labels:
  - pairs: { app.kubernetes.io/name: mrcluster }
    includeSelectors: true
patches:
  - path: every-pod.yaml
    target: { kind: StatefulSet|Deployment }
  - path: every-server.yaml
    target: { kind: StatefulSet|Deployment, name: namenode|coordinator|web|node }
  - path: one-process.yaml
    target: { kind: StatefulSet|Deployment, name: namenode|coordinator|web }
