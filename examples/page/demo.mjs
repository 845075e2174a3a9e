// A small project with a few turns in it, a person's edit, a fork, a draft and a conflict.

import { execFileSync } from 'node:child_process'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { Workspace } from 'mountkeep'

const CART = `import { priceOf } from './prices.js'

export class Cart {
  #items = new Map()

  add(name, count) {
    this.#items.set(name, count)
  }

  remove(name) {
    this.#items.delete(name)
  }

  get size() {
    return this.#items.size
  }

  total() {
    let sum = 0
    for (const [name, count] of this.#items) sum += priceOf(name) * count
    return sum
  }
}
`

const FILES = {
  'shop/src/cart.js': CART,
  'shop/src/prices.js': 'const PRICES = { tea: 4, cup: 9 }\n\nexport const priceOf = (name) => PRICES[name]\n',
  'shop/README.md': '# Shop\n\nA cart for a tea shop.\n',
  'shop/.env': 'API_KEY=s3cret\n',
  'notes/plan.md': '# Plan\n\n- Open in spring\n',
}

/** @param {string} root An empty folder. */
export async function makeDemo(root) {
  for (const [path, content] of Object.entries(FILES)) {
    mkdirSync(dirname(join(root, path)), { recursive: true })
    writeFileSync(join(root, path), content)
  }
  /** @type {(path: string, from: string, to: string) => void} */
  const byHand = (path, from, to) =>
    writeFileSync(join(root, path), readFileSync(join(root, path), 'utf8').replace(from, to))
  const git = [
    ['init'],
    ['config', 'user.name', 'Demo'],
    ['config', 'user.email', 'demo@example.invalid'],
    ['add', 'src', 'README.md'],
    ['commit', '-m', 'Start'],
  ]
  for (const args of git)
    execFileSync('git', ['-c', 'commit.gpgsign=false', ...args], { cwd: join(root, 'shop'), stdio: 'ignore' })

  const workspace = await Workspace.open({
    store: join(root, 'store'),
    mounts: [
      { name: 'shop', path: join(root, 'shop'), exclude: ['.env'] },
      { name: 'notes', path: join(root, 'notes'), autoMaterialize: false },
    ],
  })
  const agent = 'coder'
  const first = await workspace.startRun({ agent, goal: 'Add discounts to the cart' })
  await first.edit('shop/src/cart.js', 'total() {', 'total(discount = 0) {')
  await first.edit('shop/src/cart.js', 'return sum', 'return Math.round(sum * (1 - discount) * 100) / 100')
  await first.record('decision', 'Totals are rounded to cents once, at the end.')
  await first.end()

  byHand('shop/src/cart.js', '    let sum = 0', '    let sum = 0 // in euros')
  const second = await workspace.startRun({ agent, goal: 'Adding an item twice should add up', continues: first.id })
  await second.edit('shop/src/cart.js', 'add(name, count) {', 'add(name, count = 1) {')
  await second.edit('shop/src/cart.js', 'set(name, count)', 'set(name, (this.#items.get(name) ?? 0) + count)')
  await second.end()

  const third = await workspace.startRun({ agent, goal: 'Explain discounts in the README', continues: second.id })
  await third.write('shop/README.md', '\n`cart.total(0.1)` takes ten per cent off.\n', { append: true })
  await third.end()

  const fork = await workspace.fork({ agent, goal: 'Try prices in cents' })
  await fork.edit('shop/src/prices.js', 'tea: 4, cup: 9', 'tea: 400, cup: 900')
  await workspace.write('notes/ideas.md', '# Ideas\n\n- Gift boxes\n')
  await workspace.edit('notes/plan.md', 'spring', 'March')
  byHand('notes/plan.md', 'spring', 'April')
  await workspace.sync()
  return workspace
}
