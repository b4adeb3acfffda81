# A job's driver, on the Ray head, creates its executor pods. If the cluster binds cloud roles to
# service accounts, bind one to these two accounts and omit the litmine-s3 Secret.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: litmine-driver
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: litmine-worker
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: litmine-spark
rules:
  - apiGroups: [""]
    resources: [pods, services, configmaps, persistentvolumeclaims]
    verbs: [get, list, watch, create, patch, update, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: litmine-spark
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: litmine-spark }
subjects:
  - { kind: ServiceAccount, name: litmine-driver, namespace: litmine }
