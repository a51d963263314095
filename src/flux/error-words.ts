/** The words that the errors of Kubernetes, Flux, kustomize, Helm, SOPS and policies are made of. */

const WORDS = new Set(
  `
  a able about access account accumulating accumulation action active add additional address admission admit affinity
  after again against age agent alias all allocate allotted allow alphabetic alphanumeric already also always an
  anchor and annotation another any api apiserver applied apply archive are argument array artifact as ask assign
  associative at attach attempt authenticate authentication authority authorization available awaiting back backend
  backoff bad base64 be because been before begin being between bigger bind block body bool boolean both bound broken
  bucket build built but by byte cache call can can't cancel cancelled cannot capabilities case cause certificate
  change character chart check checkout choose claim class client clone close cluster code collection come comment commit
  complete component compute condition config configmap configuration configure confirm conflict connect connection
  consist constraint contain container content context controller conversion convert correct corrupted could couldn't
  cpu crash crd create creation credential current cycle daemonset data database date deadline declare decode decrypt
  decryption default define delete deletion denied dependencies dependency deploy deployment desc detect determine
  device dial did didn't digest digit directive directory disable disallow discovery do document doesn't don't dot
  down download drift drop dry dry-run due duplicate duration during e.g each early either element empty enable encode
  encounter encrypt end endpoint ensure entity entries entry env environment envsubst eof equal error escape
  etcdserver evaluate evaluation exactly exceed except exec executable execute execution exhausted exist existence
  exit expect expire explanation expression extract fail failure feature fetch field file find first float flow flux
  follow for forbidden force form format found from fulfilling function gate gateway gave generate generation generator get git
  give given giving go gone got grant greater group had handle handler handshake has have header health healthy held
  helm hit hook host http https i/o id identities if ignore illegal image immutable import in include incompatible
  incorrect indent indentation index indicator information ingress init initialize input install instead insufficient
  int int32 int64 integer integrity interface internal into invalid is issue it item its job json key kind known
  kubernetes kustomization kustomize kv label large larger last later latest layer leader least left length less level
  like limit limiter line list literal liveness load local locate lock log long look lookup lost lower lowercase made
  make malformed manager manifest many map mapping master match max maximum may mean meet memory merge message
  metadata method min minimum misbehaving mismatch missing mode modified more most mount must name namespace need
  negative network never new next nil no node non-empty none not null number numeric object occurred of off old omit
  on once one only open operation option or order original other out own owner ownership pair parameter parse parser
  patch path pattern pending per perform permission permitted persistentvolumeclaim pipe plain please plugin pod
  pointer policies policy port positive possible post post-install post-upgrade pre-install pre-upgrade precondition
  prefix prerequisite present prevent previous private privileged probe problem process progress properties property
  protect protocol provide proxy prune pull put qualified quantities quantity query quota quote range rate reach read
  reader readiness ready reason receive recognize recommend reconcile reconciliation record recover recovery recursed
  reference refuse registry regular reject release remain remediate remediation remote remove render replace replica
  replicaset report repository request require reset resolve resource response restart retries retrieve retry return
  reuse revision rfc role rollback route rpc rule run running same scalar scanning schedule schema scheme secret
  security segment selector send sent sequence server server-side service serviceaccount set setting should signature
  signed since size slice small some sops source space spec specification specified specify ssh stale stall start
  startup stat state statefulset status still stopped storage stream strict string struct subdomain substitute
  substitution succeed successful such support sync syntax system tab tag taint target tcp template temporary
  terminate than that the their then there these they this time timeout tls to token tolerate too trailing transport
  trigger try type udp uid unable unauthorized unavailable unbound unclosed undefined under unexpected unhealthy
  uninstall unique unknown unless unmarshal unreachable unrecognized unrestricted unsupported until untolerated up
  update upgrade upstream url usage use user utf8 valid validate validation value variable verification verify version
  via violate violation volume wait want warning was we webhook were when where whether which while whitespace will
  with within without would write wrong x509 yaml yet you your
  `.split(/\s+/),
)

/** A word also stands for its regular forms: `create` for `creates`, `created` and `creating`. */
const ENDINGS = [/(?:s|d|ly|\(s\))$/, /(?:es|ed|ing)$/]

export function isErrorWord(text: string): boolean {
  const word = text.toLowerCase()
  const stems = [word, ...ENDINGS.map((ending) => word.replace(ending, '')), word.replace(/ing$/, 'e')]
  return stems.some((stem) => stem !== '' && WORDS.has(stem))
}
