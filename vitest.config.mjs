import { defineConfig } from 'vitest/config'
import { BaseSequencer } from 'vitest/node'

/** The table of bounds takes as long as half of the other files together. Started last, it would run alone. */
class LongestFirst extends BaseSequencer {
  async sort(files) {
    const isTable = ({ moduleId }) => Number(moduleId.endsWith('bounds/table.test.mjs'))
    return (await super.sort(files)).toSorted((a, b) => isTable(b) - isTable(a))
  }
}

export default defineConfig({
  test: {
    include: ['__test__/**/*.test.mjs'],
    // Tests mount disks, kill children and race processes, and the addon itself uses every core.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000 } },
    maxWorkers: 2,
    sequence: { sequencer: LongestFirst },
    // Node itself loads the built package, as it does for a host.
    server: { deps: { external: [/\/dist\/[^/]+\.m?js$/] } },
  },
})
