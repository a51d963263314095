import { defineConfig } from 'vitest/config'

const limits = { testTimeout: 60_000, hookTimeout: 120_000 }

export default defineConfig({
  test: {
    globalSetup: 'scripts/build-before-tests.js',
    // The tests mostly wait for child processes, so even two cores keep three files going.
    maxWorkers: 3,
    projects: [
      { test: { ...limits, name: 'local', include: ['__tests__/**/*.test.js'], exclude: ['__tests__/cluster/**'] } },
      { test: { ...limits, name: 'cluster', include: ['__tests__/cluster/**/*.test.js'], fileParallelism: false } },
    ],
  },
})
