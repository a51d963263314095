/** How Go's network stack, Git, registries and object stores word the faults that several causes share. */

/** An HTTP status counts only where it is called one, so that no port, size or version can pass for it. */
const STATUS = '(?:status|code|response|HTTP|error| _ )[ :=]{1,3}'
const status = (codes: string): RegExp => new RegExp(String.raw`${STATUS}(?:${codes})\b(?![.:]\d)`, 'i')

export const DEADLINE = /context deadline exceeded/
/** Unlike a deadline, which may be a layer's own timeout, these can only be the network's. */
export const NETWORK_TIMEOUT = /i\/o timeout|TLS handshake timeout|connection timed out|timeout awaiting response/i

export const TIMED_OUT = [
  DEADLINE,
  NETWORK_TIMEOUT,
  /Client\.Timeout|request canceled while waiting|DeadlineExceeded desc|dial timeout|operation timed out/i,
]

export const DISCONNECTED = [
  /connection (?:was )?(?:refused|reset|closed|aborted|lost|force closed|is closing)|broken pipe|closed network connection/i,
  /no route to host|(?:network|host) is (?:unreachable|down)|connect: (?:operation not permitted|cannot assign|no buffer)/i,
  /(?:^|: |unexpected |early )EOF\b|stream error: stream ID|server closed idle connection|transport connection broken/,
  /server misbehaving|temporary failure in name resolution|tls: bad record MAC|too many connections/i,
  // Whatever the kernel or the HTTP stack calls it, a connection that was open has broken.
  /\b(?:read|write) (?:tcp|udp|unix)\b|0-length response|error when reading response body|net\/http: request canceled/,
  /http2: (?:client|server|stream|response body|no cached connection)|graceful shutdown GOAWAY/,
  /code = Unavailable|closed the stream without|transport (?:is )?clos(?:ed|ing)/,
  // The tunnels through which a control plane reaches a webhook.
  /error dialing backend|No agent available|tunnel (?:closed|disconnect)|failed to find Session|connect failed/,
  /ssh: (?:disconnect, reason 11|unexpected packet in response)/,
]

export const SERVER_ERROR = [
  status('50[0234]|52[0-4]|408'),
  /Internal Server Error|Bad Gateway|Service (?:\w{1,11} )?Unavailable|Gateway Time-?out/i,
  /currently unable to handle th(?:e|is) request|an error on the server (?:\(_\) )?has prevented/,
  /upstream connect error|no healthy upstream|upstream request timeout/,
]

export const RATE_LIMITED = [
  status('429'),
  /too many requests|\(TooManyRequests\)|: toomanyrequests\b|rate (?:limit )?exceeded|(?:pull|secondary) rate limit/i,
  /reduce your request rate|\bSlowDown\b|Throttling(?:Exception|:)/,
]

export const REMOTE_FAULT = [
  ...TIMED_OUT,
  ...DISCONNECTED,
  ...SERVER_ERROR,
  // Git and curl, which kustomize runs for a remote base.
  /hit \w+ timeout running|hung up unexpectedly|unexpected disconnect|RPC failed; curl |Empty reply from/,
  /Failed to connect to|Could not resolve (?:host|proxy)|Recv failure|SSL_(?:connect|read): |timed out\b/,
  // A registry gives the code UNKNOWN to a fault of its own, and its clients retry that.
  /: UNKNOWN: /,
  /: UNAVAILABLE\b|We encountered an internal error|temporarily unavailable|\bServerBusy\b|try again later|API unreachable/i,
]

export const UNTRUSTED_CERTIFICATE = [
  /x509: [a-z]|tls: (?:failed to verify|(?:bad|unknown|expired) certificate|certificate required)|SSL certificate problem/,
]

export const NOT_TLS = /server gave HTTP response to HTTPS client|does not look like a TLS handshake/

export const ACCESS_REFUSED = [
  status('40[137]'),
  /authentication (?:is )?(?:required|failed)|authorization failed|unable to authenticate|permission denied/i,
  /[: ] ?(?:unauthorized|forbidden|denied)(?![\w-]|\.\w)|credential not found|no EC2 IMDS role|secrets? _ not found/i,
  /\b(?:AccessDenied|InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidIdentityToken|AADSTS\d)/,
  /\bAuthorization\w{0,20}(?:Failure|Mismatch)|Access Key Id you provided|signature we calculated/i,
  /access to this bucket has been disabled|authorization header is malformed|lack sufficient permissions/,
  /SSH agent|ssh: (?:no key found|this private key is|cannot decode encrypted)/,
]

export const NOT_FOUND = [
  status('404|410'),
  /not found|does not exist|no such host|\b(?:MANIFEST|NAME|BLOB)_UNKNOWN|NoSuch[BK]/i,
  /couldn't find remote ref|no match found for semver|repository is empty|unable to (?:locate any tags|find reference)/,
  /no (?:_ )?chart (?:name |version )?(?:found|with)|could not locate a version/,
]

export const API_SERVER_TIMEOUT = /did not complete within|in the time allotted/
export const NO_SUCH_RESOURCE = /could not find the requested resource/
export const CANCELED = /context canceled/
export const UNHEALTHY = /timeout waiting for:? |failed early due to stalled resources/
export const STATUS_WRITE = /^(?:failed to update status|unable to update the healthy status to progressing): /
export const NEW_RECONCILIATION = /^New reconciliation triggered|^Health checks canceled/
