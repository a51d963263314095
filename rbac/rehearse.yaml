# An account for `checks: rehearse`, which can write nothing but dry runs.
# RBAC can't tell a dry run from a write, so the role grants both and the policy refuses every real write.
#
# The policy needs Kubernetes 1.30. On an older cluster kubectl would apply the role without it, so try first:
#   kubectl apply --dry-run=server -f rehearse.yaml && kubectl apply -f rehearse.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: flux-deploy-gate-rehearse
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        operations: ["*"]
        resources: ["*/*"]
  matchConditions:
    - name: the-rehearsal
      # Anyone else whom you bind to the role, such as an OIDC user, can really write until they are listed here.
      expression: request.userInfo.username in ['system:serviceaccount:flux-system:flux-deploy-gate-rehearse']
  validations:
    - expression: has(request.dryRun) && request.dryRun
      message: This account may only send dry runs.
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: flux-deploy-gate-rehearse
spec:
  policyName: flux-deploy-gate-rehearse
  validationActions: [Deny]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: flux-deploy-gate-rehearse
  namespace: flux-system
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: flux-deploy-gate-rehearse
rules:
  - apiGroups: [""]
    resources:
      - configmaps
      - endpoints
      - limitranges
      - namespaces
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - resourcequotas
      - serviceaccounts
      - services
    verbs: [get, list, create, patch, delete]
  # Images are compared with the platforms of the nodes.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, statefulsets]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [ingressclasses, ingresses, networkpolicies]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, storageclasses]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [kustomize.toolkit.fluxcd.io]
    resources: [kustomizations]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [buckets, externalartifacts, gitrepositories, helmcharts, helmrepositories, ocirepositories]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [source.extensions.fluxcd.io]
    resources: [artifactgenerators]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [notification.toolkit.fluxcd.io]
    resources: [alerts, providers, receivers]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [image.toolkit.fluxcd.io]
    resources: [imagepolicies, imagerepositories, imageupdateautomations]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [gateway.networking.k8s.io]
    resources:
      - backendtlspolicies
      - gatewayclasses
      - gateways
      - grpcroutes
      - httproutes
      - listenersets
      - referencegrants
      - tcproutes
      - tlsroutes
      - udproutes
    verbs: [get, list, create, patch, delete]
  # Charts commonly render these.
  - apiGroups: [monitoring.coreos.com]
    resources: [podmonitors, probes, prometheusrules, servicemonitors]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [cert-manager.io]
    resources: [certificates, clusterissuers, issuers]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [autoscaling.k8s.io]
    resources: [verticalpodautoscalers]
    verbs: [get, list, create, patch, delete]
  # Kubernetes lets every account read the cluster's version and its list of APIs, so those need no rule.
  #
  # Add your own kinds by name, like this. The policy covers them too. Never add "*", Secrets, RBAC or admission
  # objects, or a kind of an aggregated API, whose server may ignore the policy.
  # - apiGroups: [keda.sh]
  #   resources: [scaledobjects]
  #   verbs: [get, list, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: flux-deploy-gate-rehearse
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: flux-deploy-gate-rehearse
subjects:
  - kind: ServiceAccount
    name: flux-deploy-gate-rehearse
    namespace: flux-system
