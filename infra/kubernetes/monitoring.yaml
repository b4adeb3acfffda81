# Prometheus scrapes Ray's pods, and the Pushgateway to which litmine's jobs send their metrics.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: litmine-prometheus
spec:
  serviceName: litmine-prometheus
  selector:
    matchLabels: &labels { app: litmine-prometheus }
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      securityContext: { runAsUser: 65534, runAsNonRoot: true, fsGroup: 65534 }
      containers:
        - name: prometheus
          image: prom/prometheus:v3.5.0
          args: [--config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/data/prometheus]
          resources:
            requests: { cpu: 250m, memory: 1Gi }
            limits: { memory: 4Gi }
          volumeMounts:
            - { name: config, mountPath: /etc/prometheus }
            - { name: ray-token, mountPath: /etc/ray }
            - &data { name: data, mountPath: /data }
        - name: pushgateway
          image: prom/pushgateway:v1.11.1
          args: [--persistence.file=/data/pushgateway]
          resources:
            requests: { cpu: 50m, memory: 64Mi }
            limits: { memory: 256Mi }
          volumeMounts: [*data]
      volumes:
        - { name: config, configMap: { name: litmine-prometheus } }
        - { name: ray-token, secret: { secretName: litmine-ray } }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 20Gi } }
---
apiVersion: v1
kind: Service
metadata:
  name: litmine-prometheus
spec:
  clusterIP: None
  selector: { app: litmine-prometheus }
  ports:
    - { name: prometheus, port: 9090 }
    - { name: pushgateway, port: 9091 }
---
apiVersion: v1
kind: Service
metadata:
  name: litmine-ray-metrics
spec:
  clusterIP: None # its name resolves to the address of every Ray pod
  selector: { ray.io/cluster: litmine }
  ports:
    - { name: metrics, port: 8080 }
