/**
 * Wordings by cause, then by where each was found: a public report on GitHub, or a file of upstream's source.
 * A wording is upstream's, with names and numbers replaced and its blanks filled. What Flux puts around it is added.
 * The causes are model-labelled. Made-up messages go in ../failure-messages.js, where they vouch for no pattern.
 */
import admission from './admission.js'
import apiServer from './api-server.js'
import build from './build.js'
import helm from './helm.js'
import objects from './objects.js'
import progress from './progress.js'
import sources from './sources.js'

export const SAMPLES = [admission, apiServer, build, helm, objects, progress, sources]
  .flatMap(Object.entries)
  .flatMap(([cause, bySource]) =>
    Object.entries(bySource).flatMap(([source, failures]) => failures.map((failure) => ({ cause, source, failure }))),
  )
