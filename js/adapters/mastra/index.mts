// Not a re-export: see index.ts.

import * as mastra from '@mastra/core/workspace'
import type { Files } from 'mountkeep'
import { Filesystem } from './filesystem.js'
import { sandboxOf, type SandboxOptions } from './sandbox.js'

export { createProcessor } from './processor.js'
export type { SandboxOptions }

/** A workspace, run or fork as the `filesystem` of a Mastra `Workspace`. Destroying that leaves `files` open. */
export function createFilesystem(files: Files): mastra.WorkspaceFilesystem {
  return new Filesystem(mastra, files)
}

/** The same handle as its `sandbox`. Undefined where the policy has no shell, which Mastra's tool promises. */
export function createSandbox(files: Files, options?: SandboxOptions): mastra.MastraSandbox | undefined {
  return sandboxOf(mastra, files, options)
}
