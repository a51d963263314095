import { readFileSync, realpathSync, statSync } from 'node:fs'
import { isAbsolute, relative, resolve, sep } from 'node:path'
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js'
import { UsageError } from '../usage-error.ts'

/** GitHub accepts no larger file. */
const MAX_FILE_MIB = 100
/** A check's time grows with a file's lines more than with its bytes. */
const MAX_LINES = 1_000_000

export const relativePath = (workspace: string, path: string): string =>
  relative(workspace, resolve(workspace, path)).split(sep).join('/') || '.'

export function isInside(folder: string, path: string): boolean {
  const steps = relative(folder, path)
  return steps !== '..' && !steps.startsWith(`..${sep}`) && !isAbsolute(steps)
}

/** Resolves a path that the user typed. It may name a place outside the workspace, but not reach one by a symlink. */
export function realPath(workspace: string, path: string): string {
  const typed = resolve(workspace, path)
  let real: string
  try {
    real = realpathSync.native(typed)
  } catch (error) {
    throw unreadable(path, error)
  }
  if (isInside(workspace, typed) && !isInside(realpathSync.native(workspace), real)) {
    throw new UsageError(
      'path-outside-workspace',
      `${path} is a symlink that leads out of the workspace.`,
      'Replace the symlink with what it points to.',
    )
  }
  return real
}

/** Reads a file that the user named, as text with `\n` line ends. */
export function readText(workspace: string, path: string): string {
  return readResolved(realPath(workspace, path), relativePath(workspace, path))
}

/** As `readText`, for a path whose symlinks are already resolved. `file` is its name in messages. */
export function readResolved(path: string, file: string, maxMib = MAX_FILE_MIB): string {
  try {
    const stats = statSync(path)
    if (!stats.isFile()) throw new UsageError('path-unreadable', `${file} is not a file.`, 'Name a regular file.')
    if (stats.size > maxMib * 2 ** 20) {
      throw tooLarge(file, `${Math.ceil(stats.size / 2 ** 20)} MiB, and the limit is ${maxMib} MiB`)
    }
    return textOfFile(path, file)
  } catch (error) {
    throw error instanceof UsageError ? error : unreadable(file, error)
  }
}

/** Decodes a file as UTF-8, or as its byte order mark says, and gives it `\n` line ends. */
export function textOfFile(path: string, file = path): string {
  const text = legacyHookDecode(readFileSync(path))
  if (hasTooManyLines(text)) throw tooLarge(file, `it has over ${MAX_LINES} lines`)
  return text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text
}

function hasTooManyLines(text: string): boolean {
  if (text.length <= MAX_LINES) return false
  const lineEnd = /\r\n?|\n/g
  let lines = 0
  while (lines <= MAX_LINES && lineEnd.test(text)) lines++
  return lines > MAX_LINES
}

export const tooLarge = (file: string, excess: string): UsageError =>
  new UsageError(
    'file-too-large',
    `${file} is too large: ${excess}.`,
    'Split the file, or skip it with `exclude-paths`.',
    { file, line: 1 },
  )

export function unreadable(path: string, error: unknown): UsageError {
  const { code } = error as NodeJS.ErrnoException
  return code === 'ENOENT' || code === 'ENOTDIR'
    ? new UsageError(
        'path-missing',
        `The path ${path} does not exist.`,
        'Check the repository out before this step, and give the path from the root of the workspace.',
      )
    : new UsageError(
        'path-unreadable',
        `The path ${path} cannot be read (${code}).`,
        'Check its permissions. Below a folder of `path`, `exclude-paths` can skip it.',
      )
}
