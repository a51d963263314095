import { defineConfig } from 'vitest/config'

const limits = { testTimeout: 60_000, hookTimeout: 120_000 }

export default defineConfig({
  test: {
    globalSetup: 'scripts/build-before-tests.js',
    // The tests mostly wait for child processes, so even two cores keep three files going.
    maxWorkers: 3,
    projects: [
      {
        test: {
          ...limits,
          name: 'local',
          include: ['__tests__/**/*.test.js'],
          exclude: ['__tests__/{cluster,containers}/**'],
        },
      },
      { test: { ...limits, name: 'cluster', include: ['__tests__/cluster/**/*.test.js'], fileParallelism: false } },
      {
        test: {
          ...limits,
          name: 'containers',
          include: ['__tests__/containers/*.test.js'],
          // These rows mostly wait for the kubelet. More of them would saturate two cores, and its status would lag.
          maxConcurrency: 10,
          testTimeout: 360_000,
        },
      },
    ],
  },
})
