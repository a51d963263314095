import { expect, test } from 'vitest'
import { parseImageName } from '../../src/registry/image-name.ts'

const DIGEST = `sha256:${'a'.repeat(64)}`

test.each([
  ['nginx', 'docker.io', 'library/nginx', 'latest'],
  ['nginx:1.27', 'docker.io', 'library/nginx', '1.27'],
  ['bitnami/redis:7', 'docker.io', 'bitnami/redis', '7'],
  ['docker.io/nginx', 'docker.io', 'library/nginx', 'latest'],
  ['index.docker.io/library/nginx:1', 'docker.io', 'library/nginx', '1'],
  ['example.com/a/b/c_d--e:V1_x', 'example.com', 'a/b/c_d--e', 'V1_x'],
  ['Example.com:5000/web', 'example.com:5000', 'web', 'latest'],
  ['localhost/web', 'localhost', 'web', 'latest'],
  ['localhost:5000', 'docker.io', 'library/localhost', '5000'],
  ['[::1]:5000/web:1', '[::1]:5000', 'web', '1'],
  [`example.com/web@${DIGEST}`, 'example.com', 'web', DIGEST],
  [`example.com/web:gone@${DIGEST}`, 'example.com', 'web', DIGEST],
])('%s is on %s', (image, host, repository, reference) => {
  expect(parseImageName(image)).toEqual({ host, repository, reference })
})

test.each([
  'web:',
  ':1',
  'example.com/Web:1',
  'example.com/web:1.0+build',
  'example.com/web:1 ',
  'example.com//web',
  'example.com/../web',
  'example.com:99999/web',
  'https://example.com/web',
  'user@example.com/web',
  'example.com/web@sha256:abc',
  `example.com/web:sha256:${'a'.repeat(64)}`,
  'example.com/web:%!s(float64=1.2)',
])('%j is no image name', (image) => {
  expect(parseImageName(image)).toBeUndefined()
})
