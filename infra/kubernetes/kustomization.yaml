# kubectl apply -k infra/kubernetes --server-side
# Requires the KubeRay operator, and the two Secrets and one ConfigMap described in docs/cluster.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: litmine
resources: [ray.yaml, spark.yaml, refresh.yaml, monitoring.yaml]
configMapGenerator:
  - name: litmine-spark
    files: [spark-defaults.conf, executor.yaml]
  - name: litmine-prometheus
    files: [prometheus.yml, prometheus-rules.yml]
generatorOptions:
  disableNameSuffixHash: true
