apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: litmine
  namespace: litmine
spec:
  rayVersion: "2.61.0"
  authOptions:
    mode: token
    secretName: litmine-ray
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 300
  headGroupSpec:
    rayStartParams:
      num-cpus: "0" # reserves the head's cores for job drivers, where `embed` trains
    template:
      spec:
        serviceAccountName: litmine-driver
        containers:
          - name: ray-head
            image: litmine:cpu
            envFrom: &storage
              - secretRef: { name: litmine-s3, optional: true }
            env:
              - { name: LITMINE_SPARK_MASTER, value: "k8s://https://kubernetes.default.svc" }
              - &pushgateway { name: LITMINE_PUSHGATEWAY, value: "http://litmine-prometheus:9091" }
              - { name: RAY_PROMETHEUS_HOST, value: "http://litmine-prometheus:9090" }
              - { name: SPARK_CONF_DIR, value: /etc/spark }
              - name: SPARK_LOCAL_HOSTNAME # executors connect to the driver at this address
                valueFrom: { fieldRef: { fieldPath: status.podIP } }
              - name: SPARK_DRIVER_POD_NAME # read by spark-defaults.conf
                valueFrom: { fieldRef: { fieldPath: metadata.name } }
            ports:
              - { name: gcs-server, containerPort: 6379 }
              - { name: dashboard, containerPort: 8265 }
            resources:
              requests: &head { cpu: "16", memory: 48Gi, ephemeral-storage: 200Gi }
              limits: *head
            volumeMounts:
              - { name: spark, mountPath: /etc/spark }
        volumes:
          - { name: spark, configMap: { name: litmine-spark } }
  workerGroupSpecs:
    - groupName: cpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 8
      rayStartParams: {}
      template:
        spec:
          serviceAccountName: litmine-worker
          containers:
            - name: ray-worker
              image: litmine:cpu
              envFrom: *storage
              env: [*pushgateway]
              resources:
                requests: &cpu { cpu: "16", memory: 64Gi, ephemeral-storage: 200Gi }
                limits: *cpu
    - groupName: gpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 4
      rayStartParams: {}
      template:
        spec:
          serviceAccountName: litmine-worker
          tolerations:
            - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
          containers:
            - name: ray-worker
              image: litmine:gpu
              envFrom: *storage
              env: [*pushgateway]
              resources:
                requests: &gpu
                  { cpu: "8", memory: 48Gi, ephemeral-storage: 100Gi, nvidia.com/gpu: "1" }
                limits: *gpu
