// Texts that are hard on a diff, a merge or a search. Each gives a base and two sides that went on from it.

/** A repeatable choice of characters. */
function scramble(length, alphabet, seed) {
  const bytes = Buffer.alloc(length)
  let state = seed
  for (let at = 0; at < length; at++) {
    state = (Math.imul(state, 1103515245) + 12345) >>> 0
    bytes[at] = alphabet.charCodeAt((state >>> 16) % alphabet.length)
  }
  return bytes
}

function digitLines(size, seed) {
  const bytes = scramble(size, '0123456789', seed)
  for (let at = 1; at < size; at += 2) bytes[at] = 10
  return bytes.toString('latin1')
}

const repeated = (unit, size) => unit.repeat(Math.floor(size / unit.length))

function uniqueLines(size, step) {
  const count = Math.floor(size / 9)
  return Array.from({ length: count }, (_, line) => `${10_000_000 + ((line * step) % count)}\n`).join('')
}

export const SHAPES = {
  'one digit a line': (size) => [1, 2, 3].map((seed) => digitLines(size, seed)),
  'empty lines': (size) => ['\n', '\n\n\n\n\n\nx\n', '\n\n\ny\n'].map((unit) => repeated(unit, size)),
  'a short pattern of lines': (size) => ['a\n', 'a\na\nb\n', 'c\na\na\na\n'].map((unit) => repeated(unit, size)),
  'unique lines, shuffled': (size) => [1, 7, 11].map((step) => uniqueLines(size, step)),
  'one long line': (size) => [1, 2, 3].map((seed) => scramble(size, 'ab', seed).toString('latin1')),
}
