// A project with the dependencies that lead back to its own path: a linked package and an editable install.
import * as fs from 'node:fs'
import { join } from 'node:path'
import { policyFor, visibleScratch } from '../commands/support.mjs'
import { gitIn } from '../support/repository.mjs'
import { open } from '../support/scratch.mjs'

/** Enough files for a folder of dependencies to become an overlay. */
const padding = (folder) => Object.fromEntries(Array.from({ length: 300 }, (_, i) => [`${folder}/pad/${i}.js`, '']))

export const FILES = {
  '.gitignore': 'node_modules/\n.env\nbuild/\n*.local\n',
  '.env': 'secret\n',
  'notes.local': 'local\n',
  'build/out.js': 'built\n',
  'packages/sum/index.js': "module.exports = 'original'\n",
  'packages/web/main.js': "console.log(require('sum'), require('dep'))\n",
  'packages/web/node_modules/sum': { link: '../../sum' },
  'node_modules/dep/index.js': "module.exports = 'dep'\n",
  'node_modules/dep/.env': 'secret\n',
  'node_modules/.bin/where': { content: '#!/bin/sh\necho "$(cd "$(dirname "$0")" && pwd)"\n', mode: 0o755 },
  'src/library.py': "TEXT = 'original'\n",
  '.venv/.gitignore': '*\n',
  '.venv/pyvenv.cfg': '',
  '.venv/lib/python3/site-packages/': '',
}

/** Runs Python as the environment's own would, with the editable install. */
export const PYTHON = ['python3', '-B', '-c', "import site; site.addsitedir('.venv/lib/python3/site-packages'); import library; print(library.TEXT)"]

/** With `isLarge`, its dependencies are enough for overlays. */
export function project({ isLarge = false, files = {} } = {}) {
  const all = { ...FILES, ...(isLarge && { ...padding('node_modules'), ...padding('.venv') }), ...files }
  const top = visibleScratch(Object.fromEntries(Object.entries(all).map(([path, value]) => [`app/${path}`, value])))
  const dir = join(top, 'app')
  fs.writeFileSync(join(dir, '.venv/lib/python3/site-packages/library.pth'), `${dir}/src\n`)
  gitIn(dir, 'init', '-q', '-b', 'main')
  gitIn(dir, 'add', '-A')
  gitIn(dir, 'commit', '-qm', 'Start')
  return { top, dir }
}

export async function openProject(sandbox, { commands, settings, ...options } = {}) {
  const { top, dir } = project(options)
  const mounts = [{ name: 'app', path: dir, exclude: ['.env'] }]
  const config = { mounts, store: join(top, 'store'), commands: policyFor(sandbox, commands), ...settings }
  return { top, dir, config, ws: await open(config) }
}

/** Whether the fork's folder on disk is only the place for an overlay. */
export const isOverlay = (fork, folder) => fs.readdirSync(join(fork.directories.app, folder)).length === 0
