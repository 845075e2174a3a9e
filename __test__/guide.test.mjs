import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect } from 'vitest'
import { linux } from './support/platform.mjs'
import { PACKAGE, scratch } from './support/scratch.mjs'

linux("the guide's code prints what the guide says", async () => {
  const guide = readFileSync(join(PACKAGE, 'docs/guide.md'), 'utf8')
  const blocks = (kind) => [...guide.matchAll(new RegExp(`^\`{3}${kind}\n([^]*?)^\`{3}`, 'gm'))].map(([, block]) => block).join('')
  const cwd = scratch({ 'host.mjs': blocks('js'), 'node_modules/mountkeep': { link: PACKAGE } })
  const { stdout } = await promisify(execFile)(process.execPath, ['host.mjs'], { cwd, env: { PATH: process.env.PATH, HOME: scratch() } })
  expect(stdout.replaceAll('\n\n', '\n')).toBe(blocks('text'))
})
