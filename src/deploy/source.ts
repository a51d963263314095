export { resolveSource } from '../settings/source.ts'
