import { stringify } from 'yaml'
import { runCli } from '../support/action.js'

export const manifest = (apiVersion, kind, fields = {}) =>
  stringify({ apiVersion, kind, ...fields, metadata: { name: 'till', ...fields.metadata } })

export const CONFIG_MAP = manifest('v1', 'ConfigMap')

export const runChecks = async (checks, files, flags = []) =>
  (await runCli(['--checks', checks, '--json', ...flags], { files })).report

/** Checks many one-file cases in a single run of the bundle. The result gives the findings of a case by its index. */
export async function findingsByCase(check, texts) {
  const report = await runChecks(check, Object.fromEntries(texts.map((text, index) => [`${index}.yaml`, text])))
  if (report.files?.read !== texts.length) throw new Error(`Not every case was read: ${JSON.stringify(report)}`)
  return texts.map((_, index) => report.findings.filter(({ location }) => location.file === `${index}.yaml`))
}
