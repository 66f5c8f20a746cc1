# Runs the edition on the shared cluster. Delete and apply it again to resume:
#   kubectl apply -f cluster/kuberay/rayjob.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: houseguest-run
  namespace: houseguest
spec:
  # With rayClusterSpec the job would get a cluster of its own, and share no leases.
  clusterSelector:
    ray.io/cluster: houseguest
  entrypoint: >-
    houseguest run /etc/houseguest/edition/edition.yaml --address auto --concurrency 200
    --metrics-host 0.0.0.0 --metrics-port 9464 --metrics-linger 30 --log-format json
