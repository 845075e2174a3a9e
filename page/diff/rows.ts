// A hunk's lines, numbered and coloured, with the changed part of a changed line marked.

import { common, createLowlight } from 'lowlight'
import type { Hunk } from 'mountkeep'

export type Lines = Pick<Hunk, 'oldStart' | 'newStart' | 'lines'>

export interface Token {
  text: string
  style?: string
  isChanged?: boolean
}

export interface Row {
  kind: 'same' | 'removed' | 'added'
  old?: number
  new?: number
  tokens: Token[]
  hasCarriageReturn: boolean
}

/** Unchanged lines, or some removed ones with those that replace them. */
export interface Block {
  left: Row[]
  right: Row[]
}

type Node = ReturnType<typeof lowlight.highlight>['children'][number]

const lowlight = createLowlight(common)
const MOST_COLOURED_CHARACTERS = 200_000
/** A minified line has so many tokens that drawing them stops the page for seconds. */
const LONGEST_COLOURED_LINE = 5000

function tokensOf(node: Node, style?: string): Token[] {
  if (node.type === 'text') return [{ text: node.value, style }]
  return node.type === 'element'
    ? node.children.flatMap((child) => tokensOf(child, [node.properties.className].flat().join(' ')))
    : []
}

function coloured(lines: string[], path: string): Token[][] {
  const language = path.split(/[./]/).at(-1)?.toLowerCase() ?? ''
  const text = lines.map((line) => line.slice(1).replace(/\r$/, '')).join('\n')
  const isSmall =
    text.length <= MOST_COLOURED_CHARACTERS && lines.every(({ length }) => length <= LONGEST_COLOURED_LINE)
  const isColoured = lowlight.registered(language) && isSmall
  const tokens = isColoured ? lowlight.highlight(language, text).children.flatMap((node) => tokensOf(node)) : [{ text }]
  const byLine: Token[][] = [[]]
  for (const token of tokens) {
    for (const [index, part] of token.text.split('\n').entries()) {
      if (index > 0) byLine.push([])
      byLine.at(-1)?.push({ ...token, text: part })
    }
  }
  return byLine
}

export function blocksOf({ oldStart, newStart, lines }: Lines, path: string): Block[] {
  const sideWithout = (mark: string) =>
    coloured(
      lines.filter((line) => line[0] !== mark && line[0] !== '\\'),
      path,
    )
  const old = sideWithout('+')
  const now = sideWithout('-')
  const blocks: Block[] = []
  let oldCount = 0
  let newCount = 0
  for (const line of lines.filter((each) => each[0] !== '\\')) {
    const kind = line[0] === '+' ? 'added' : line[0] === '-' ? 'removed' : 'same'
    const tokens = (kind === 'removed' ? old[oldCount] : now[newCount]) ?? []
    const row: Row = { kind, tokens, hasCarriageReturn: line.endsWith('\r') }
    if (kind !== 'added') row.old = oldStart + oldCount++
    if (kind !== 'removed') row.new = newStart + newCount++
    const last = blocks.at(-1)
    const block = last && kind !== 'same' && last.left[0]?.kind !== 'same' ? last : { left: [], right: [] }
    if (block !== last) blocks.push(block)
    if (kind !== 'added') block.left.push(row)
    if (kind !== 'removed') block.right.push(row)
  }
  for (const { left, right } of blocks.filter((block) => block.left.length === block.right.length)) {
    for (const [index, row] of left.entries()) markChange(row, right[index] ?? row)
  }
  blocks.forEach(markLineEnds)
  return blocks
}

/** Otherwise lines that differ only in their ends would look the same. */
function markLineEnds({ left, right }: Block): void {
  const rows = [...left, ...right]
  const returning = rows.filter((row) => row.hasCarriageReturn)
  if (returning.length < rows.length) for (const row of returning) row.tokens.push({ text: '‹CRLF›', isChanged: true })
}

function markChange(old: Row, now: Row): void {
  const [before = [], after = []] = [old, now].map(({ tokens }) =>
    tokens
      .map(({ text }) => text)
      .join('')
      .split(/(?=\W)|(?<=\W)/u),
  )
  const shared = (one: string[], other: string[]) => {
    const end = one.findIndex((word, index) => word !== other[index])
    return end < 0 ? one : one.slice(0, end)
  }
  const head = shared(before, after)
  const tail = shared(before.slice(head.length).reverse(), after.slice(head.length).reverse())
  if (old === now || [...head, ...tail].join('').trim() === '') return
  old.tokens = marked(old.tokens, head.join('').length, before.join('').length - tail.join('').length)
  now.tokens = marked(now.tokens, head.join('').length, after.join('').length - tail.join('').length)
}

function marked(tokens: Token[], start: number, end: number): Token[] {
  let offset = 0
  return tokens.flatMap(({ text, style }) => {
    const from = Math.max(start - offset, 0)
    const to = Math.max(end - offset, 0)
    offset += text.length
    return [
      { text: text.slice(0, from), style },
      { text: text.slice(from, to), style, isChanged: true },
      { text: text.slice(to), style },
    ]
  })
}
