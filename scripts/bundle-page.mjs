// Bundles page/ into dist/page, with the licences of the libraries that went into it.

import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'

const ROOT = fileURLToPath(new URL('..', import.meta.url))

const { metafile } = await build({
  absWorkingDir: ROOT,
  entryPoints: { page: 'page/main.tsx', index: 'page/index.html' },
  loader: { '.html': 'copy' },
  outdir: 'dist/page',
  bundle: true,
  minify: true,
  charset: 'utf8',
  metafile: true,
})

const libraries = new Set(Object.keys(metafile.inputs).flatMap((input) => /^node_modules\/[^/]+/.exec(input) ?? []))
const licenses = [...libraries].sort().map((folder) => {
  const file = readdirSync(join(ROOT, folder)).find((name) => /^license/i.test(name))
  if (!file) throw new Error(`${folder} has no licence file.`)
  return `${folder.replace('node_modules/', '')}\n\n${readFileSync(join(ROOT, folder, file), 'utf8')}`
})
writeFileSync(join(ROOT, 'dist/page/LICENSES.txt'), licenses.join('\n\n'))
