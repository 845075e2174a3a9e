// Package registries on loopback. The npm one serves the packages that this checkout has installed.

import { execFile, execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { PACKAGE, scratch } from '../support/scratch.mjs'
import { serve } from './servers.mjs'

const readJson = (path) => JSON.parse(fs.readFileSync(path, 'utf8'))

/** A tarball of `folder`'s files, beneath `top`. */
async function tarball(folder, top) {
  const args = ['-c', '-I', 'gzip -1', '-C', folder, '--exclude=./node_modules', '--hard-dereference', `--transform=s,^\\.,${top},`, '.']
  return (await promisify(execFile)('tar', args, { encoding: 'buffer', maxBuffer: 1 << 30 })).stdout
}

export function npmRegistry() {
  const installed = Object.keys(readJson(join(PACKAGE, 'package-lock.json')).packages).filter((path) => fs.existsSync(join(PACKAGE, path, 'package.json')))
  return serve(async (path, origin) => {
    const [, packed] = /^\/-\/(\d+)\.tgz$/.exec(path) ?? []
    if (packed) return tarball(join(PACKAGE, installed[packed]), 'package')
    const versions = {}
    for (const [index, folder] of installed.entries()) {
      if (!folder.endsWith(`node_modules${path}`)) continue
      const manifest = readJson(join(PACKAGE, folder, 'package.json'))
      versions[manifest.version] = { ...manifest, dist: { tarball: `${origin}/-/${index}.tgz` } }
    }
    const [latest] = Object.keys(versions)
    return latest && JSON.stringify({ name: path.slice(1), 'dist-tags': { latest }, versions })
  })
}

/** It has one package, `greeting`, whose `TEXT` is "hello". */
export function pythonIndex() {
  const wheel = 'greeting-1.0-py3-none-any.whl'
  const folder = scratch({
    'greeting.py': 'TEXT = "hello"\n',
    'greeting-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n',
    'greeting-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    'greeting-1.0.dist-info/RECORD': 'greeting.py,,\n',
  })
  execFileSync('python3', ['-m', 'zipfile', '-c', wheel, 'greeting.py', 'greeting-1.0.dist-info'], { cwd: folder })
  const pages = { '/simple/greeting/': `<!DOCTYPE html><a href="/${wheel}">${wheel}</a>`, [`/${wheel}`]: fs.readFileSync(join(folder, wheel)) }
  return serve((path) => pages[path])
}

/** It has one crate, `greeting`, whose `TEXT` is "hello". */
export async function cargoRegistry() {
  const folder = scratch({
    'Cargo.toml': '[package]\nname = "greeting"\nversion = "1.0.0"\nedition = "2021"\n',
    'src/lib.rs': 'pub const TEXT: &str = "hello";\n',
  })
  const crate = await tarball(folder, 'greeting-1.0.0')
  const entry = { name: 'greeting', vers: '1.0.0', deps: [], features: {}, cksum: createHash('sha256').update(crate).digest('hex') }
  return serve(
    (path, origin) =>
      ({ '/config.json': JSON.stringify({ dl: origin }), '/gr/ee/greeting': JSON.stringify(entry), '/greeting/1.0.0/download': crate })[path],
  )
}
