---
# A stand-in for kube-vip. Like that, it dials 127.0.0.1 with admin.conf, and raises the VIP only while it holds a Lease.
apiVersion: v1
kind: Pod
metadata:
  name: kube-vip
  namespace: kube-system
spec:
  hostNetwork: true
  terminationGracePeriodSeconds: 1
  containers:
    - name: kube-vip
      image: registry.invalid/k8s/pause:3.10.1
      command: [/bin/busybox, chroot, /host, /bin/sh, -c]
      args:
        - |
          api="kubectl --kubeconfig=/etc/kubernetes/admin.conf --server=https://127.0.0.1:6443 --namespace=kube-system"
          read -r host </etc/hostname
          lease='{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "vip"}, "spec": {"holderIdentity": "'$host'"}}'
          until holder=$($api get lease vip --output='jsonpath={.spec.holderIdentity}'); do
            echo "$lease" | $api create --validate=false --filename=- || sleep 2
          done
          [ "$holder" != "$host" ] || ip address replace 198.51.100.100/32 dev eth1
          exec sleep infinity
      securityContext:
        capabilities: { add: [NET_ADMIN] }
      volumeMounts:
        - { name: host, mountPath: /host }
  volumes:
    - { name: host, hostPath: { path: / } }
