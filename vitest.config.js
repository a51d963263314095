import { defineConfig } from 'vitest/config'

const limits = { testTimeout: 60_000, hookTimeout: 120_000 }

export default defineConfig({
  test: {
    projects: [
      { test: { ...limits, name: 'local', include: ['__tests__/**/*.test.js'], exclude: ['__tests__/cluster/**'] } },
      { test: { ...limits, name: 'cluster', include: ['__tests__/cluster/**/*.test.js'], fileParallelism: false } },
    ],
  },
})
