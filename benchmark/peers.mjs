// Runs the peers that are programs, with settings that give them the same job and their best speed.

import { execFile, spawnSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { rgPath } from '@vscode/ripgrep'

/** The files that a mount holds by default: hidden ones too, less what the tree's own .gitignore files name. */
export const RIPGREP_FLAGS = [
  '--no-config',
  '--hidden',
  '--no-require-git',
  '--no-ignore-dot',
  '--no-ignore-exclude',
  '--no-ignore-global',
  '--no-ignore-parent',
]

const GIT_SETTINGS = [
  'user.name=bench',
  'user.email=bench@example.invalid',
  'core.untrackedCache=true',
  // A commit would otherwise start packing, which mountkeep's side of the case does not have to wait for either.
  'gc.auto=0',
  'maintenance.auto=false',
].flatMap((setting) => ['-c', setting])

const GNU_TIME = '/usr/bin/time'
const execFileAsync = promisify(execFile)

/** A program's peak is taken only while `weighing` is set, in the untimed round, as it costs one more process. */
export const programs = { weighing: false, ran: false, peakBytes: /** @type {number | undefined} */ (undefined) }

let hasGnuTime = /** @type {boolean | undefined} */ (undefined)

/**
 * @param {string} program
 * @param {string[]} args
 * @param {{ cwd: string, env?: NodeJS.ProcessEnv }} options
 */
export async function runProgram(program, args, options) {
  const settings = { ...options, maxBuffer: Infinity }
  if (programs.weighing) {
    programs.ran = true
    hasGnuTime ??= spawnSync(GNU_TIME, ['--version']).status === 0
    if (hasGnuTime) {
      const { stdout, stderr } = await execFileAsync(GNU_TIME, ['--format=%M', program, ...args], settings)
      programs.peakBytes = Math.max(programs.peakBytes ?? 0, Number(stderr.trim().split('\n').at(-1)) * 1024)
      return stdout
    }
  }
  return (await execFileAsync(program, args, settings)).stdout
}

/**
 * Resolves to ripgrep's output, which is empty when it finds nothing.
 * @param {string} root
 * @param {string[]} args
 */
export async function ripgrep(root, ...args) {
  try {
    // Without a path it would search its standard input.
    return await runProgram(rgPath, [...RIPGREP_FLAGS, ...args, '.'], { cwd: root })
  } catch (error) {
    if (/** @type {{ code?: unknown }} */ (error).code === 1) return ''
    throw error
  }
}

/**
 * Git on `repository` and the work tree `root`, with none of the user's or the system's settings.
 * @param {string} repository
 * @param {string} root
 */
export function gitOn(repository, root) {
  const env = { PATH: process.env.PATH, HOME: repository, GIT_CONFIG_NOSYSTEM: '1', GIT_ATTR_NOSYSTEM: '1' }
  const flags = [...GIT_SETTINGS, `--git-dir=${repository}`]
  /** @param {string[]} args */
  const run = (...args) => runProgram('git', [...flags, `--work-tree=${root}`, ...args], { cwd: root, env })
  return {
    run,
    async init() {
      await runProgram('git', [...flags, 'init', '--quiet', '--bare', '--template='], { cwd: root, env })
      // Store the bytes as they are, whatever the tree's .gitattributes say.
      mkdirSync(join(repository, 'info'))
      writeFileSync(join(repository, 'info/attributes'), '* -text -eol -ident -filter -working-tree-encoding\n')
    },
    async commitAll() {
      await run('add', '-A')
      await run('commit', '--quiet', '--message=snapshot')
    },
  }
}

/** @param {import('./case.js').Setting} setting */
export async function committedRepository({ root, scratch }) {
  const git = gitOn(join(scratch, 'git'), root)
  await git.init()
  await git.commitAll()
  return git
}
