import changes from './changes.js'
import kinds from './kinds.js'
import pods from './pods.js'
import reruns from './reruns.js'
import waiting from './waiting.js'

export default {
  'rollout of pods': pods,
  'rollout by kind': kinds,
  'rollout while Flux waits': waiting,
  'rollout run again': reruns,
  'rollout changes': changes,
}
