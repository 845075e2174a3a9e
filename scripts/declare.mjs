// Writes index.d.ts and js/native-classes.d.ts. With --check it writes nothing, and fails if either is out of date.
//
// Requests, results and error codes come from Rust, through ts-rs. The methods come from the classes in js/, through
// tsc. The native classes come from `napi build`, which must have run.

import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { format } from 'oxfmt'

const ROOT = fileURLToPath(new URL('..', import.meta.url))
const RUST_TYPES = join(ROOT, 'target/types')
const WRAPPER_TYPES = join(ROOT, 'target/wrapper-types')
const NAPI_TYPES = join(ROOT, 'target/native-classes.d.ts')

const GENERATED = '// Written by `npm run declare`, from src/ and js/. Change it there.\n'

const PUBLIC_HEADER = `/// <reference types="node" />
/// <reference lib="esnext.disposable" />

${GENERATED}//
// Every path, in arguments and in results, is "<mount>/<path inside it>". Times are milliseconds since the epoch.
// A union of strings in a result (codes, kinds, reasons, states) may gain members in a later release.
`

/** What the types in src/binding are to JavaScript. */
const CROSSINGS = `
type Json<_Value> = string
type Options<_Value> = string | undefined
type Bytes = Uint8Array
type Reply<Value> = Value
type WithContent<Value> = Value
/** Rust's name for it. */
type JobInfo = Job
/** A default store with a mount that holds some folder, whose workspace path is \`path\`. */
interface Holder { store: string; mount: string; path: string; usedAt: number }
interface Forwarded { id: string; port: number }
interface ToolCall { handle: string; number: number; unanswered: number[] }
`

/** @param {string} path */
const read = (path) => readFileSync(path, 'utf8').replaceAll('\r\n', '\n')

/** @type {(program: string, ...args: string[]) => void} */
const run = (program, ...args) => void execFileSync(program, args, { cwd: ROOT, stdio: ['ignore', 'pipe', 'inherit'] })

/** @returns {Map<string, string>} Each type's declaration, by name. */
function rustTypes() {
  rmSync(RUST_TYPES, { recursive: true, force: true })
  run('cargo', 'test', '--quiet', '--lib', 'export_bindings')
  return new Map(
    readdirSync(RUST_TYPES)
      .toSorted()
      .map((file) => {
        const declaration = read(join(RUST_TYPES, file)).replace(/^(\/\/ |import ).*\n/gm, '')
        // Unlike an alias, an interface can be added to by a host.
        const asInterface = declaration.replace(/^export type (\w+) = \{([^]*)\};\s*$/m, (alias, name, members) =>
          /\} [|&] \{[^]*\}\)?$/.test(members) ? alias : `export interface ${name} {\n${members}}\n`,
        )
        return [file.replace('.ts', ''), asInterface]
      }),
  )
}

/** A host can make none of the handles with `new`, so all but the workspace are declared as interfaces. */
function wrapperTypes() {
  const emit = ['--noCheck', '--declaration', '--emitDeclarationOnly', '--outDir', WRAPPER_TYPES]
  run(process.execPath, 'node_modules/typescript/bin/tsc', '--project', 'js', ...emit)
  /** @type {(file: string, name: string) => string} */
  const declaration = (file, name) => {
    const pattern = new RegExp(`^(/\\*\\*((?!\\*/)[^])*\\*/\\n)?export [a-z ]+ ${name}\\b[^]*?^\\}\\n`, 'm')
    const [found] = pattern.exec(read(join(WRAPPER_TYPES, `${file}.d.ts`))) ?? []
    if (!found) throw new Error(`js/${file}.ts does not declare ${name}.`)
    return found.replaceAll('Api.', '').replace(/^ *#private;\n/m, '')
  }
  const handles = ['Files', 'Recorded', 'Work', 'Run', 'Fork'].map((name) =>
    declaration(name.toLowerCase(), name)
      .replace(/declare (abstract )?class/, 'interface')
      .replace(' implements ', ', ')
      .replace(/^ *(constructor\(.*\n|abstract )/gm, ''),
  )
  return [
    `${declaration('workspace', 'Workspace').replace(' extends Files', '')}export interface Workspace extends Files {}\n`,
    ...handles,
    declaration('events', 'Events'),
    declaration('error', 'WorkspaceError'),
    declaration('error', 'ErrorDetails'),
  ]
}

/** @param {string[]} publicNames */
function nativeClasses(publicNames) {
  const classes = `${CROSSINGS}${read(NAPI_TYPES).replace(/^\/\* (auto-generated|eslint).*\n/gm, '')}`.replaceAll('<any>', '<unknown>')
  const code = classes.replace(/\/\*\*[^]*?\*\//g, '')
  const used = publicNames.filter((name) => new RegExp(`\\b${name}\\b`).test(code))
  return `${GENERATED}\nimport type { ${used.join(', ')} } from '../index.js'\n${classes}\nexport {}\n`
}

/** @type {(file: string, text: string) => Promise<void>} */
async function deliver(file, text) {
  const shortComments = text.replace(/\/\*\*\n *\* (.*)\n *\*\//g, '/** $1 */')
  const { code, errors } = await format(file, shortComments, { printWidth: 120, semi: false, singleQuote: true })
  if (errors.length > 0) throw new Error(`${file} would not be valid: ${errors[0]?.message}`)
  if (!process.argv.includes('--check')) return writeFileSync(join(ROOT, file), code)
  if (read(join(ROOT, file)) === code) return
  console.error(`${file} is out of date. Run "npm run declare", and commit the result.`)
  process.exitCode = 1
}

const types = rustTypes()
await deliver('index.d.ts', [PUBLIC_HEADER, ...wrapperTypes(), ...types.values()].join('\n'))
await deliver('js/native-classes.d.ts', nativeClasses([...types.keys()]))
