// A project's own git repository, made and read with stock git.

import { execFileSync } from 'node:child_process'
import { GIT_ENV, scratch } from './scratch.mjs'

const SETTINGS = ['user.name=Test', 'user.email=test@example.invalid', 'protocol.file.allow=always']

/** Runs git in `dir` and returns its output. Throws if git fails. */
export function gitIn(dir, ...args) {
  const options = { cwd: dir, env: GIT_ENV, encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] }
  return execFileSync('git', [...SETTINGS.flatMap((setting) => ['-c', setting]), ...args], options)
}

/** A repository whose one commit has all of `files` that git does not ignore, and those in `forced`. */
export function repository(files, { forced = [], init = [] } = {}) {
  const dir = scratch(files)
  gitIn(dir, 'init', '-q', '-b', 'main', ...init)
  gitIn(dir, 'add', '-A')
  if (forced.length > 0) gitIn(dir, 'add', '-f', '--', ...forced)
  gitIn(dir, 'commit', '-q', '--allow-empty', '-m', 'first')
  return dir
}
