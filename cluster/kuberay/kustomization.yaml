# The shared cluster. Copy secrets.env.example to secrets.env, fill it in, then:
#   kubectl apply -k cluster/kuberay
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: houseguest
resources:
  - namespace.yaml
  - raycluster.yaml
  - podmonitor.yaml
generatorOptions:
  disableNameSuffixHash: true
secretGenerator:
  - name: houseguest-credentials
    envs: [secrets.env]
  - name: houseguest-signing-key
    files: [signing-key.pem]
configMapGenerator:
  - name: houseguest-edition
    files: [edition.yaml, opt-out.txt]
