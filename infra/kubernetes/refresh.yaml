# This pod only submits the job and waits, so its log and exit status are the job's.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: litmine-refresh
spec:
  schedule: "0 22 * * *"
  timeZone: America/New_York # NCBI's time zone
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 43200
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 82800 # 23 hours, so that a hung run cannot block every later one
      podFailurePolicy:
        rules: # the first matching rule applies
          - action: Ignore # an eviction or preemption does not count towards backoffLimit
            onPodConditions:
              - { type: DisruptionTarget, status: "True" }
          - action: FailJob # invalid settings, a concurrent run published first, or stopped
            onExitCodes: { containerName: refresh, operator: In, values: [2, 75, 130] }
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          containers:
            - name: refresh
              image: litmine:cpu
              args: [litmine, submit, /etc/litmine/refresh.toml, refresh]
              env:
                - { name: RAY_API_SERVER_ADDRESS, value: "http://litmine-head-svc:8265" }
                - { name: RAY_AUTH_MODE, value: token }
                - name: RAY_AUTH_TOKEN
                  valueFrom: { secretKeyRef: { name: litmine-ray, key: auth_token } }
              resources:
                requests: { cpu: 250m, memory: 512Mi }
                limits: { memory: 1Gi }
              volumeMounts:
                - { name: pipeline, mountPath: /etc/litmine }
          volumes:
            - { name: pipeline, configMap: { name: litmine-refresh } }
