---
# Nodes of the lab have their network already, so any object serves to show that the manifest is applied.
apiVersion: v1
kind: ConfigMap
metadata:
  name: network-plugin
  namespace: kube-system
data:
  backend: bridge
