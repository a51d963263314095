import { all, any, type Cause, during, inCluster, says } from './row.ts'
import { RATE_LIMITED } from './wordings.ts'

/** Servers that shed load. A registry words that like a refusal, so these precede the faults of a source. */
export const OVERLOAD: Cause[] = [
  {
    cause: 'etcd-unavailable',
    class: 'transient',
    summary: 'etcd did not answer',
    advice: "Check the health of the cluster's control plane, then run the deploy again.",
    matches: any(
      says(/etcdserver: (?:leader changed|no leader|not leader|request timed out|too many requests|server stopped)/),
      says(/etcdserver: (?:unhealthy cluster|not capable|mvcc: required revision)|raft proposal dropped/),
      inCluster(/rpc error: code = (?:Unavailable|DeadlineExceeded)|etcd cluster is unavailable|database is locked/),
    ),
  },
  {
    cause: 'rate-limited',
    class: 'transient',
    summary: 'a server is limiting requests',
    advice: 'Run the deploy again once the limit has reset. For a registry or Git host, sign in or fetch less often.',
    matches: any(
      says(...RATE_LIMITED, /storage is \(re\)initializing/),
      all(during('apply'), says(/client rate limiter Wait returned an error: (?!context canceled)/)),
    ),
  },
]
