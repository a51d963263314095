import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { build } from 'rolldown'
import { licenses } from './licenses.js'

const { version } = JSON.parse(readFileSync('package.json', 'utf8'))

// Without this, @actions/core loads an HTTP stack at start-up that it only needs for OIDC.
const unusedAtStartUp = /node_modules[\\/](@actions[\\/](core|http-client)[\\/]|(undici|tunnel)[\\/]index\.js$)/

rmSync('dist', { recursive: true, force: true })
await build({
  input: { index: 'src/index.ts', cli: 'src/cli.ts' },
  platform: 'node',
  plugins: [licenses()],
  transform: { define: { VERSION: JSON.stringify(version) } },
  treeshake: { moduleSideEffects: (id) => !unusedAtStartUp.test(id) },
  output: { dir: 'dist', format: 'cjs', strict: true, minify: true, chunkFileNames: 'chunks/[name].js' },
})
chmodSync('dist/cli.js', 0o755)
// CommonJS starts sooner: importing a built-in module as ESM also loads every part of it that is otherwise lazy.
writeFileSync('dist/package.json', '{ "type": "commonjs" }\n')
