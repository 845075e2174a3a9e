import { messageOf, WorkspaceError } from './error.js'
import type { Addon } from './native.js'
import { platformName } from './platform.js'

interface Manifest {
  version: string
  /** The platform packages. Only a released package lists them. */
  optionalDependencies?: Record<string, string>
}

let loaded: Addon | undefined

/** Loaded at first use: on Node 20 a throw during `import()` ends the process even when the host catches it. */
export function addon(): Addon {
  return (loaded ??= load(platformName()))
}

function load(platform: string): Addon {
  const file = `mountkeep.${platform}.node`
  const platformPackage = `@mountkeep/addon-${platform}`
  // A literal path, so that a bundler takes it along.
  const { version, optionalDependencies: prebuilt = {} } = require('../package.json') as Manifest

  const remedy =
    platformPackage in prebuilt
      ? `Run "npm install ${platformPackage}@${version}", or install again on this machine without --omit=optional. ` +
        `A bundle needs ${file} beside it.`
      : `This copy of mountkeep lists no prebuilt one. Build ${file} with "npm run build" in a checkout, which needs Rust.`
  const failure = (fault: string, cause?: unknown) => new WorkspaceError('internal', `${fault}\n${remedy}`, { cause })

  function attempt<Module>(id: string): Module | undefined {
    try {
      return require(id) as Module
    } catch (cause) {
      if ((cause as NodeJS.ErrnoException).code === 'MODULE_NOT_FOUND') return undefined
      throw failure(`mountkeep could not load its addon for ${platform}: ${messageOf(cause)}`, cause)
    }
  }
  const versionOf = (name: string) => attempt<Manifest>(`${name}/package.json`)?.version

  // Beside a host's bundle, or built from source.
  const local = attempt<Addon>(`./${file}`) ?? attempt<Addon>(`../${file}`)
  if (local) return local

  const installed = versionOf(platformPackage)
  if (installed !== undefined && installed !== version) {
    throw failure(`mountkeep ${version} cannot use version ${installed} of its addon for ${platform}.`)
  }
  const packaged = attempt<Addon>(platformPackage)
  if (packaged) return packaged

  const foreign = Object.keys(prebuilt).find((name) => name !== platformPackage && versionOf(name))
  const clue = foreign ? ` It has ${foreign}, so node_modules was installed for another platform.` : ''
  throw failure(`mountkeep has no addon for ${platform}.${clue}`)
}
