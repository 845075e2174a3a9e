// What a host is told when the addon is missing or wrong.

import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { PACKAGE, scratch } from '../support/scratch.mjs'
import { node, platformName } from './support.mjs'

const PLATFORM = platformName()
const OURS = `@mountkeep/addon-${PLATFORM}`
const FOREIGN = '@mountkeep/addon-sunos-x64'
const RELEASED = { [OURS]: '1.2.3', [FOREIGN]: '1.2.3' }
const INSTALL = `npm install ${OURS}@1.2.3`
const BUILD = 'npm run build'

const damagedPackage = (name, version) => ({
  [`node_modules/${name}/package.json`]: JSON.stringify({ version, main: 'addon.node' }),
  [`node_modules/${name}/addon.node`]: 'not a library',
})

test.each([
  ['a missing platform package', RELEASED, {}, /has no addon/, INSTALL],
  ['a damaged platform package', RELEASED, damagedPackage(OURS, '1.2.3'), /could not load/, INSTALL],
  ['a platform package of another version', RELEASED, damagedPackage(OURS, '1.2.2'), /1\.2\.3 cannot use version 1\.2\.2/, INSTALL],
  ["another platform's node_modules", RELEASED, damagedPackage(FOREIGN, '1.2.3'), /has @mountkeep\/addon-sunos-x64/, INSTALL],
  ['a platform with no prebuilt addon', { [FOREIGN]: '1.2.3' }, {}, /has no addon/, BUILD],
  ['an unbuilt checkout', undefined, {}, /has no addon/, BUILD],
  ['a damaged local build', undefined, { [`node_modules/mountkeep/mountkeep.${PLATFORM}.node`]: 'text' }, /could not load/, BUILD],
])('%s is an error that names the platform and the remedy', (_, optionalDependencies, files, fault, remedy) => {
  const host = scratch({
    ...files,
    'node_modules/mountkeep/package.json': JSON.stringify({ version: '1.2.3', exports: './dist/index.mjs', optionalDependencies }),
    'host.mjs': `
      import { Workspace } from 'mountkeep'
      await Workspace.open({ store: 'store', mounts: [] }).catch((error) => console.log(error.name, error.message))`,
  })
  cpSync(join(PACKAGE, 'dist'), join(host, 'node_modules/mountkeep/dist'), { recursive: true })

  const { status, output } = node(host, 'host.mjs')
  expect(status).toBe(0)
  expect(output).toMatch(new RegExp(`^WorkspaceError .* for ${PLATFORM}`))
  expect(output).toMatch(fault)
  expect(output).toContain(remedy)
})
