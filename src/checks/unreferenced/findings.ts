import { posix } from 'node:path'
import type { Finding } from '../../findings.ts'
import type { Group } from '../../lists.ts'
import { someOf } from '../../words.ts'
import type { LeftOut } from './siblings.ts'
import type { PassedOver } from './subfolders.ts'

const NAMED_FILES = 5

export function unlisted(file: string, kustomization: string): Finding {
  return {
    check: 'unreferenced',
    code: 'manifest-unreferenced',
    severity: 'warning',
    title: 'A manifest is never applied',
    message: `${file} is not listed in ${kustomization}, and nothing else in the repository refers to it, so it is never applied.`,
    advice: `Add it to \`resources\` there, or delete it. To keep it switched off, add the entry as a comment: \`# - ${posix.basename(file)}\`.`,
    location: { file, line: 1 },
  }
}

/** The finding for the manifests of one folder. */
export function notRecursed(manifests: Group<{ file: string; source: PassedOver }>): Finding {
  const [{ file, source }] = manifests
  const folder = posix.dirname(file)
  const names = manifests.map((it) => posix.basename(it.file))
  return {
    check: 'unreferenced',
    code: 'folder-unreferenced',
    severity: 'warning',
    title: 'A folder of manifests is never applied',
    message: `The manifests in ${folder} (${someOf(names, NAMED_FILES)}) are never applied: the Argo CD application ${source.application} reads ${source.folder} without its subfolders, and nothing else refers to them.`,
    advice: `Set \`directory.recurse: true\` on that source, or move the files up into ${source.folder}.`,
    location: { file, line: 1 },
  }
}

/** `file` is the folder's own kustomization file or manifest. */
export function leftOut({ folder, entry, parent }: LeftOut, file: string, kustomization: string): Finding {
  const missing = posix.relative(parent, entry)
  return {
    check: 'unreferenced',
    code: 'folder-unreferenced',
    severity: 'warning',
    title: 'A folder of manifests is never applied',
    message: `${folder} is not listed in ${kustomization}, as folders beside it are, and nothing else in the repository refers to it, so it is never applied.`,
    advice: `Add \`${missing}\` to \`resources\` there, or delete the folder. To keep it switched off, add the entry as a comment: \`# - ${missing}\`.`,
    location: { file, line: 1 },
  }
}
