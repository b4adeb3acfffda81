# The pod template for Spark executors.
apiVersion: v1
kind: Pod
metadata:
  name: executor
spec:
  serviceAccountName: litmine-worker
  containers:
    - name: executor
      envFrom:
        - secretRef: { name: litmine-s3, optional: true }
