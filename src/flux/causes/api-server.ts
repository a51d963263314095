/** The API server and its database: whom they let in, and how they fail. */
import { IN_CLUSTER, type Row } from './row.ts'
import {
  API_SERVER_TIMEOUT,
  DEADLINE,
  DISCONNECTED,
  NETWORK_TIMEOUT,
  RATE_LIMITED,
  SERVER_ERROR,
  UNTRUSTED_CERTIFICATE,
} from './wordings.ts'

export const API_SERVER = {
  rbac: {
    summary: "the controller's account lacks a permission",
    advice:
      'Grant the verb and resource named to the account that Flux applies as, or correct spec.serviceAccountName.',
    signs: [{ says: [/User _ cannot \w|attempting to grant RBAC permissions/] }],
  },
  'access-denied': {
    summary: "the controller's settings forbid a reference or a feature",
    advice:
      "Keep the reference within the object's namespace, or have the controller started with the feature enabled.",
    signs: [
      { reason: ['AccessDenied', 'FeatureGateDisabled', 'InsecureConnectionsDisallowed'] },
      { says: [/cross-namespace references|feature gate is disabled/] },
    ],
  },
  'cluster-auth': {
    summary: 'the controller could not sign in to the target cluster',
    advice:
      'Check the kubeconfig that spec.kubeConfig names: its credentials, its address and its certificate authority.',
    signs: [
      { during: IN_CLUSTER, says: [...UNTRUSTED_CERTIFICATE, /[:(] ?Unauthorized\b|client to provide credentials/] },
    ],
  },
  'etcd-unavailable': {
    summary: 'etcd did not answer',
    advice: "Check the health of the cluster's control plane, then run the deploy again.",
    signs: [
      {
        says: [
          /etcdserver: (?:leader changed|no leader|not leader|request timed out|too many requests|server stopped)/,
          /etcdserver: (?:unhealthy cluster|not capable|mvcc: required revision)|raft proposal dropped/,
        ],
      },
      { during: IN_CLUSTER, says: [/rpc error: code = (?:Unavailable|DeadlineExceeded)|database is locked/] },
    ],
  },
  'rate-limited': {
    summary: 'a server is limiting requests',
    advice: 'Run the deploy again once the limit has reset. For a registry or Git host, sign in or fetch less often.',
    signs: [
      { says: [...RATE_LIMITED, /storage is \(re\)initializing/] },
      { during: ['apply'], says: [/client rate limiter Wait returned an error: (?!context canceled)/] },
    ],
  },
  'write-conflict': {
    summary: 'something else changed the object at the same time',
    advice: 'Find the controller that keeps writing to the object, or the finalizer that holds up its deletion.',
    signs: [
      { says: [/the object has been modified|object is being deleted: |Precondition failed: UID|uid mismatch: /] },
    ],
  },
  'apiserver-timeout': {
    summary: 'the API server timed out',
    advice: 'Check the load on the control plane, and look for a slow admission webhook, then run the deploy again.',
    signs: [
      { during: ['apply'], says: [DEADLINE] },
      {
        during: IN_CLUSTER,
        says: [
          API_SERVER_TIMEOUT,
          /quota evaluat\w+ time|(?:\(|reason: )(?:Server)?Timeout\b|could not be completed at this time|Client\.Timeout/,
          /Handler timeout|Too large resource version|failed waiting for \S{1,99} Informer/,
          // Under Helm a deadline is the release's own, unless the error names the request that met it.
          /(?:Post|Put|Patch|Delete) _: context deadline exceeded/,
          /(?:information about|query|unreachable|Kubernetes|server (?:groups|APIs)).{0,99}context deadline exceeded/,
          /(?:release state|last release|(?:create|update): failed to ).{0,99}context deadline exceeded/,
        ],
      },
    ],
  },
  'apiserver-unavailable': {
    summary: 'the API server was unavailable',
    advice:
      'Check the control plane and any unavailable entry in `kubectl get apiservices`, then run the deploy again.',
    signs: [
      {
        during: IN_CLUSTER,
        says: [
          ...DISCONNECTED,
          ...SERVER_ERROR,
          NETWORK_TIMEOUT,
          /\(ServiceUnavailable\)|apiserver (?:is shutting down|not ready)|not yet ready to handle request|stale GroupVersion/,
          /status unknown for quota|before all known HTTP paths|caches? not synchronized|error trying to reach service/,
          /occurred: error resolving resource|connection to the server \S{1,260} was refused/,
          // Helm says this of a bad kubeconfig too, but then gives the reason.
          /[Kk]ubernetes cluster unreachable$/,
        ],
      },
    ],
  },
  'storage-full': {
    summary: "the cluster's database or the controller's disk is full",
    advice: "The cluster's operator must free space: compact and defragment etcd, or enlarge the controller's volume.",
    signs: [{ says: [/database space exceeded|no space left on device/] }],
  },
  'storage-read-only': {
    summary: "the cluster's database or the controller's disk is read-only",
    advice: "The cluster's operator must make it writable again. Nothing in the change can mend this.",
    signs: [{ says: [/attempt to write a readonly database|read-only file system/] }],
  },
} satisfies Record<string, Row>
