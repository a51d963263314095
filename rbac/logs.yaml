# For the input `log-lines`, beside read-only.yaml or read-write.yaml.
# It can read every container's log, and logs hold secrets. To limit that to one namespace,
# use a RoleBinding there in place of the ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: flux-deploy-gate-logs
rules:
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: flux-deploy-gate-logs
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: flux-deploy-gate-logs
subjects:
  - kind: ServiceAccount
    name: flux-deploy-gate
    namespace: flux-system
