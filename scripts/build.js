import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { build } from 'rolldown'
import { leftOut } from './left-out.js'
import { licenses } from './licenses.js'

const { version } = JSON.parse(readFileSync('package.json', 'utf8'))

// Without this, @actions/core loads an HTTP stack at start-up that it only needs for OIDC.
const unusedAtStartUp = /node_modules[\\/](@actions[\\/](core|http-client)[\\/]|(undici|tunnel)[\\/]index\.js$)/

const { output } = await build({
  input: { index: 'src/index.ts', cli: 'src/cli.ts' },
  platform: 'node',
  plugins: [leftOut(), licenses()],
  transform: { define: { VERSION: JSON.stringify(version) } },
  treeshake: { moduleSideEffects: (id) => !unusedAtStartUp.test(id) },
  output: { format: 'cjs', strict: true, minify: true, chunkFileNames: 'chunks/[name].js' },
  write: false,
})
const files = new Map(output.map(({ fileName, code, source }) => [join('dist', fileName), code ?? source]))
// CommonJS starts sooner: importing a built-in module as ESM also loads every part of it that is otherwise lazy.
files.set(join('dist', 'package.json'), '{ "type": "commonjs" }\n')

// Every test run builds, so files that are current stay untouched for a run that is already using them.
mkdirSync('dist/chunks', { recursive: true })
for (const [path, text] of files)
  if (!existsSync(path) || readFileSync(path, 'utf8') !== text) writeFileSync(path, text)
for (const path of readdirSync('dist', { recursive: true }).map((name) => join('dist', name))) {
  if (!files.has(path) && statSync(path).isFile()) rmSync(path)
}
chmodSync('dist/cli.js', 0o755)
