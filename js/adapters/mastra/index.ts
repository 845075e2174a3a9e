// Mastra tests errors with `instanceof`, and has separate classes for CommonJS and ESM. So each entry brings its own.

import * as mastra from '@mastra/core/workspace'
import type { MastraSandbox, WorkspaceFilesystem } from '@mastra/core/workspace' with { 'resolution-mode': 'import' }
import type { Files } from 'mountkeep'
import { Filesystem } from './filesystem.js'
import { sandboxOf, type SandboxOptions } from './sandbox.js'

export { createProcessor } from './processor.js'
export type { SandboxOptions }

/** A workspace, run or fork as the `filesystem` of a Mastra `Workspace`. Destroying that leaves `files` open. */
export function createFilesystem(files: Files): WorkspaceFilesystem {
  return new Filesystem(mastra, files)
}

/** The same handle as its `sandbox`. Undefined where the policy has no shell, which Mastra's tool promises. */
export function createSandbox(files: Files, options?: SandboxOptions): MastraSandbox | undefined {
  return sandboxOf(mastra, files, options)
}
