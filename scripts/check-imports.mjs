// Fails if the core's files import each other in a circle, or a folder imports from one that lib.rs lists after it.
// A name that a `mod.rs` only passes on counts as coming from the file that defines it. Tests are left out.

import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

/** @typedef {{ file: string, paths: string[][], passedOn: Map<string, string[]>, defined: Set<string>, globs: string[][] }} Module */

const SOURCE = fileURLToPath(new URL('../src', import.meta.url))

/**
 * `a::{b, c::d}` gives `a::b` and `a::c::d`.
 * @param {string} tree
 * @returns {string[]}
 */
function expand(tree) {
  const innermost = /((?:\w+::)+)\{([^{}]*)\}/
  if (!innermost.test(tree)) return tree.split(',').map((path) => path.trim()).filter(Boolean)
  /** @type {(whole: string, start: string, rests: string) => string} */
  const distribute = (_, start, rests) => expand(rests).map((rest) => start + rest).join(',')
  return expand(tree.replace(innermost, distribute))
}

/**
 * @param {string} file
 * @returns {[string, Module]}
 */
function readModule(file) {
  const name = file.replace(/(\/mod|^lib)?\.rs$/, '').split('/').filter(Boolean)
  const code = readFileSync(join(SOURCE, file), 'utf8').split(/#\[cfg\(test\)\]\s*mod \w+ \{/)[0]?.replace(/^\s*\/\/.*/gm, '') ?? ''
  const children = [...code.matchAll(/\bmod (\w+);/g)].map(([, child = '']) => child)
  /** @type {Module} */
  const module = {
    file,
    paths: [],
    passedOn: new Map(children.map((child) => [child, [...name, child]])),
    defined: new Set([...code.matchAll(/^pub\S* (?:async )?\w+ (\w+)/gm)].map(([, item = '']) => item)),
    globs: [],
  }
  const starts = new Map([['crate', []], ['self', name], ['super', name.slice(0, -1)]])
  /** @param {string} path */
  const fromRoot = (path) => {
    const [first = '', ...rest] = path.replace(/ as \w+$/, '').split('::')
    const start = starts.get(first) ?? module.passedOn.get(first)
    return start && rest.reduce((above, part) => (part === 'super' ? above.slice(0, -1) : [...above, part]), start)
  }
  const onlyPassesOn = !/\b(fn|struct|enum) /.test(code)
  const body = code.replace(/^(pub(?:\([^)]*\))? )?use ([^;]*);/gm, (_, isPublic, tree) => {
    for (const spelled of expand(tree).map((path) => path.replace(/::self$/, ''))) {
      const path = fromRoot(spelled)
      const known = spelled.split(/::| as /).at(-1) ?? ''
      if (path && known === '*') module.globs.push(path.slice(0, -1))
      else if (path && !children.includes(known)) module.passedOn.set(known, path)
      if (path && !isPublic && !onlyPassesOn) module.paths.push(path)
    }
    return ''
  })
  for (const [spelled] of body.matchAll(/(?<![:\w])\w+(::\w+)+/g)) module.paths.push(fromRoot(spelled) ?? [])
  return [name.join('::'), module]
}

const files = readdirSync(SOURCE, { recursive: true, encoding: 'utf8' }).map((file) => file.replaceAll('\\', '/'))
const modules = new Map(files.filter((file) => file.endsWith('.rs') && !/\btest(s|ing)\b/.test(file)).map(readModule))

/**
 * @param {string[]} path
 * @returns {string | undefined}
 */
function definingFile(path) {
  const length = path.findLastIndex((_, at) => modules.has(path.slice(0, at + 1).join('::'))) + 1
  const module = length > 0 ? modules.get(path.slice(0, length).join('::')) : undefined
  const item = path[length] ?? ''
  const globbed = module?.globs.find((glob) => modules.get(glob.join('::'))?.defined.has(item))
  const origin = globbed ? [...globbed, item] : module?.passedOn.get(item)
  const isElsewhere = origin && origin.join() !== path.slice(0, length + 1).join()
  return isElsewhere ? definingFile([...origin, ...path.slice(length + 1)]) : module?.file
}

const imports = new Map([...modules.values()].map(({ file, paths }) => [file, new Set(paths.flatMap((path) => definingFile(path) ?? []))]))
const order = [...readFileSync(join(SOURCE, 'lib.rs'), 'utf8').matchAll(/\bmod (\w+);/g)].map(([, name]) => name)
/** @param {string} file */
const rank = (file) => order.indexOf(file.split(/[/.]/)[0])

/** @type {string[]} */
const faults = []
const finished = new Set()

/** @type {(file: string, trail: string[]) => void} */
function visit(file, trail) {
  if (trail.includes(file)) faults.push(`A circle: ${[...trail.slice(trail.indexOf(file)), file].join(' > ')}`)
  if (trail.includes(file) || finished.has(file)) return
  for (const imported of imports.get(file) ?? []) {
    if (rank(imported) > rank(file)) faults.push(`${file} imports ${imported}, whose folder comes later in lib.rs.`)
    if (imported !== file) visit(imported, [...trail, file])
  }
  finished.add(file)
}

for (const file of imports.keys()) visit(file, [])
for (const fault of faults) console.error(fault)
process.exitCode = faults.length > 0 ? 1 : 0
