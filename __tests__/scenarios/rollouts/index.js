import changes from './changes.js'
import kinds from './kinds.js'
import operators from './operators.js'
import pods from './pods.js'
import reruns from './reruns.js'
import serving from './serving.js'
import waiting from './waiting.js'

export default {
  'rollout of pods': pods,
  'rollout by kind': kinds,
  'rollout that serves': serving,
  'rollout of custom kinds': operators,
  'rollout while Flux waits': waiting,
  'rollout run again': reruns,
  'rollout changes': changes,
}
