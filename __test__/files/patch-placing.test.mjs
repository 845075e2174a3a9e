// Where a hunk goes, and what may be wrong with the way a patch is written.

import { describe, expect, test } from 'vitest'
import { errorOf, openWork, tree } from '../support/scratch.mjs'

const lines = (...parts) => `${parts.join('\n')}\n`
const envelope = (...parts) => lines('*** Begin Patch', ...parts, '*** End Patch')
const update = (...hunks) => envelope('*** Update File: f', ...hunks)
const unified = (...hunks) => lines('--- a/f', '+++ b/f', ...hunks)
const functions = (a, b, c) => lines('def a():', `  ${a}`, 'def b():', `  ${b}`, 'def c():', `  ${c}`)

/** With no `note` given, the result must have none. */
async function gives(_name, before, patch, after, note) {
  const { ws, dir } = await openWork(before === null ? {} : { f: before })
  const edited = await ws.applyPatch(patch, { path: 'work' })
  expect(tree(dir)).toEqual(typeof after === 'string' ? { f: after } : after)
  expect(edited.note).toEqual(note && expect.stringMatching(note))
}

async function refuses(_name, before, patch, code, words) {
  const files = before === null ? {} : { f: before }
  const { ws, dir } = await openWork(files)
  expect(await errorOf(ws.applyPatch(patch, { path: 'work' }))).toMatchObject({ code, message: expect.stringMatching(words) })
  expect(tree(dir)).toEqual(files)
}

const allGive = (cases) => test.for(cases)('%s', (row) => gives(...row))
const allRefuse = (cases) => test.for(cases)('refused: %s', (row) => refuses(...row))

describe('order', () => {
  allGive([
    ['a hunk is sought after the one before', 'a\nx\nb\nx\n', update('@@', '-b', '+B', '@@', '-x', '+y'), 'a\nx\nB\ny\n'],
    ['and before the one after', 'a\nx\nb\nx\n', update('@@', '-x', '+y', '@@', '-b', '+B'), 'a\ny\nB\nx\n'],
    ['two like hunks take two like places', 'x\nm\nx\n', update('@@', '-x', '+1', '@@', '-x', '+2'), '1\nm\n2\n'],
    ['two like additions do too', 'x\nm\nx\n', update('@@', ' x', '+1', '@@', '+2', ' x'), 'x\n1\nm\n2\nx\n'],
    ['a hunk out of order has its one place', 'a\nb\n', update('@@', '-b', '+B', '@@', '-a', '+A'), 'A\nB\n'],
    ['order counts before exactness', 'x\nb\nx \n', update('@@', '-b', '+B', '@@', '-x', '+y'), 'x\nB\ny\n', /blanks/],
    ['lines added at the end have no part in it', 'x\nb\nx\n', update('@@', '-b', '@@', '+z', '@@', '-x'), 'x\nz\n'],
    ['context alone places the next hunk', functions('x', 'x', 'x'), update('@@', ' def b():', '@@', '-  x', '+  y'), functions('x', 'y', 'x')],
    ['even one that only adds', 'a\nb\n', update('@@', ' a', '@@', '+new'), 'a\nnew\nb\n'],
    ['or one that repeats it', 'a\nb\n', update('@@', ' a', '@@', ' a', '-b'), 'a\n'],
    ['an offset carries on to the next number', 'n\nn\na\nx\nm\nx\nm\n', unified('@@ -1 +1 @@', '-a', '+A', '@@ -3 +3 @@', '-m', '+M'), 'n\nn\nA\nx\nM\nx\nm\n'],
  ])
  allRefuse([
    ['two places after the hunk before', functions('x', 'x', 'x'), update('@@', '-def b():', '+def B():', '@@', '-  x'), 'ambiguous_match', /lines 4, 6/],
    ['two places, both out of order', 'x\nx\nb\n', update('@@', '-b', '@@', '-x'), 'ambiguous_match', /lines 1, 2/],
    ['a place that shares context, and a later one', 'a\nb\nx\nb\nx\n', update('@@', '-a', ' b', '@@', ' b', '-x'), 'ambiguous_match', /lines 2, 4/],
    ['the same where it shows a line that was changed', 'p\na\nx\na\nx\n', update('@@', ' p', '-a', '@@', ' a', '-x'), 'ambiguous_match', /lines 2, 4/],
    ['a hunk above the context that places it', functions('x', 'p', 'q'), update('@@', ' def b():', '@@', '-  x'), 'no_match', /changes nothing/],
    ['a number that fits with the offset and without', 'n\nn\na\nx\nm\nx\n', unified('@@ -1 +1 @@', '-a', '+A', '@@ -4 +4 @@', '-x', '+y'), 'ambiguous_match', /lines 4, 6/],
    ['a number that points back above a shifted hunk', 'n\nx\nn\na\nm\nx\n', unified('@@ -1 +1 @@', '-a', '+A', '@@ -2 +2 @@', '-x', '+y'), 'ambiguous_match', /lines 2, 6/],
    ['an addition by a number that is shown to be off', 'n\na\nb\nc\n', unified('@@ -1 +1 @@', '-a', '+A', '@@ -2,0 +3 @@', '+y'), 'ambiguous_match', /numbers are off/],
  ])
})

describe('anchors', () => {
  const classes = lines('class A:', '  def f():', '    x', 'class B:', '  def g():', '    y')
  allGive([
    ['an anchor counts before exactness', functions('x ', 'x', 'z'), update('@@ def a():', '-  x', '+  y'), functions('y', 'x', 'z'), /blanks/],
    ['order picks among like anchors', 'f\n x\nm\nf\n x\n', update('@@', '-m', '@@ f', '- x'), 'f\n x\nf\n'],
    ['a hunk may lie below its block, if it shows where', functions('x', 'y', 'z'), update('@@ def a():', ' def c():', '-  z', '+  w'), functions('x', 'y', 'w')],
    ['a label ends no class', 'class A {\n  int a;\npublic:\n  int b;\n};\n', update('@@ class A {', '-  int b;'), 'class A {\n  int a;\npublic:\n};\n'],
    ['an anchor needs no letters', '[1]\nx\n[2]\nx\n', update('@@ [2]', '-x'), '[1]\nx\n[2]\n'],
    ['an anchor may start with @@', 'x\n@@n = 0\nx\n', update('@@ @@n = 0', '-x'), 'x\n@@n = 0\n'],
    ["git's heading forbids nothing", 'a\nb\n', unified('@@ -9 +9 @@ def gone():', '-b'), 'a\n'],
    ...['@@ ... @@', '@@ -x,y +x,y @@', '@@ @@', '@@@'].map((heading) => [`${heading} is no anchor`, 'a\nb\n', unified(heading, '-b'), 'a\n']),
  ])
  allRefuse([
    ['an anchor that names no line', functions('x', 'y', 'z'), update('@@ def paid():', '-  y'), 'no_match', /"def paid\(\):", is no line/],
    ['the same in a unified diff', functions('x', 'y', 'z'), unified('@@ def paid():', '-  y'), 'no_match', /is no line/],
    ['the same at the end of the file', functions('x', 'y', 'z'), update('@@ def paid():', '-  z', '*** End of File'), 'no_match', /is no line/],
    ['the same for an addition at the end', 'a\n', update('@@ b', '+z', '*** End of File'), 'no_match', /is no line/],
    ['the same before a blank line', functions('x', 'y', 'z'), update('@@ class Z:', '', '@@ def b():', '-  y'), 'no_match', /is no line/],
    ['an anchor that is part of a word', 'def paid_late():\n  x\n', update('@@ def paid', '-  x'), 'no_match', /is no line/],
    ['a hunk that fits only in the next function', functions('x', 'y', 'z'), update('@@ def a():', '-  y'), 'no_match', /not under its @@ line/],
    ['a tower of anchors', 'a\nb\n', update(...Array(101).fill('@@ a'), '-b'), 'too_large', /over 100/],
    ['a method of the next class', classes, update('@@ class A:', '@@ def g():', '-    y'), 'no_match', /under the @@ line before/],
  ])
})

describe('what cannot be seen', () => {
  allGive([
    ['context keeps its trailing blanks', 'a \t\nb\n', update(' a', '-b', '+B'), 'a \t\nB\n', /blanks at the ends/],
    ['the patch may have them instead', 'a\r\nb\r\n', unified('@@ -1,2 +1,2 @@', ' a  ', '-b ', '+B'), 'a\r\nB\r\n', /blanks at the ends/],
    ['an exact place beats a loose one', 'x \nx\n', update('-x', '+y'), 'x \ny\n'],
    ['but not the numbered one', 'x \nx\n', unified('@@ -1 +1 @@', '-x', '+y'), 'y\nx\n', /blanks/],
    ['context copied without its mark', 'def f():\n    a\n    b\n', update(' def f():', '    a', '-    b', '+    c'), 'def f():\n    a\n    c\n', /leading space/],
    ['dashes and spaces', 'a\u2013b\u00a0c\nx\n', update(' a-b c', '-x'), 'a\u2013b\u00a0c\n', /dashes/],
    ...[' ', '    ', '\t'].flatMap((blanks) => [
      [`${JSON.stringify(blanks)} after a hunk`, 'a\nb\n', update('-a', '+A', blanks), 'A\nb\n', /after a hunk/],
      [`${JSON.stringify(blanks)} after a counted hunk`, 'a\nb\n', unified('@@ -1 +1 @@', '-a', '+A', blanks), 'A\nb\n', /after a hunk/],
      [`${JSON.stringify(blanks)} after an addition`, 'a\n', update('@@', '+b', blanks), 'a\nb\n', /after a hunk/],
      [`${JSON.stringify(blanks)} after a new file`, null, envelope('*** Add File: f', '+a', blanks), 'a\n', /after a hunk/],
    ]),
    ['a last blank line is context where the file has it', 'x\nm\nx\n\n', update('-x', '+y', ' '), 'x\nm\ny\n\n'],
    ['for an addition with a wrong number', 'a\n\nb\n', unified('@@ -1,3 +1,4 @@', '+new', ' '), 'a\nnew\n\nb\n'],
    ['for an addition too', 'a\n\nb\n', update('@@', '+new', ' '), 'a\nnew\n\nb\n'],
  ])
  allRefuse([
    ['other indentation', '  a\n', update('-a', '+b'), 'no_match', /whitespace/],
    ['a removed line that is one space short', '    a\n', update('-   a', '+   b'), 'no_match', /whitespace/],
    ['two loose places', 'x \nx\t\n', update('-x'), 'ambiguous_match', /lines 1, 2/],
    ['a patch decoded wrongly', 'café\n', update('-caf\ufffd'), 'no_match', /wrong encoding/],
    ['a BOM that the file lacks', 'a\n', update('-\ufeffa'), 'no_match', /byte order mark/],
    ['a file of lone CRs', 'a\rb\r', update('-a'), 'no_match', /lone CR/],
    ['UTF-16 read as UTF-8', 'a\n', Buffer.from(update('-a'), 'utf16le').toString(), 'invalid_argument', /UTF-16/],
    ['colour codes', 'a\n', unified('@@', '-a').replaceAll(/^(?=.)/gm, '\x1b[1m'), 'invalid_argument', /--no-color/],
  ])
})

describe('markers and headers', () => {
  const names = ['--- a/f', '+++ b/f']
  allGive([
    ['padded markers', 'a\n', lines(' *** Begin Patch ', '  *** Update File: f ', '-a', '+b', ' *** End Patch '), 'b\n', /markers/],
    ['a padded header after a deletion', 'a\n', envelope('*** Delete File: f', ' *** Add File: g', '+b'), { g: 'b\n' }, /markers/],
    ['a padded end of file', 'x\nm\nx\n', update('-x', '+y', ' *** End of File'), 'x\nm\ny\n', /markers/],
    ['an indented patch', 'a\nb\n', update(' a', '-b').replaceAll(/^(?=.)/gm, '    '), 'a\n', /markers/],
    ['a marker as context', 'a\n*** End Patch\n', update('-a', ' *** End Patch'), '*** End Patch\n'],
    ['names after a marker', 'a\n', update(...names, '@@ -1 +1 @@', '-a', '+b'), 'b\n'],
    ["git's header after a marker", 'a\n', update('diff --git a/f b/f', 'index 1..2 100644', ...names, '@@', '-a', '+b'), 'b\n'],
    ['names in a new file', null, envelope('*** Add File: f', '--- /dev/null', '+++ b/f', '@@ -0,0 +1 @@', '+a'), 'a\n'],
    ['names in place of markers', 'a\n', envelope(...names, '@@', '-a', '+b', '--- /dev/null', '+++ b/g', '@@', '+c'), { f: 'b\n', g: 'c\n' }],
    ['lines that only look like names', '-- x\nb\n', update('--- x', '+++ y', '@@', '-b'), '++ y\n'],
    ['a bare empty line in a new file', null, lines('--- /dev/null', '+++ b/f', '@@ -0,0 +1,3 @@', '+a', '', '+b', ''), 'a\n\nb\n'],
    ['one at its end, if it is counted', null, lines('--- /dev/null', '+++ b/f', '@@ -0,0 +1,2 @@', '+a', ''), 'a\n\n'],
    ['one with no count', null, lines('--- /dev/null', '+++ b/f', '@@', '+a', '', '+b', ''), 'a\n\nb\n'],
    ['a hunk from nothing makes a missing file', null, unified('@@ -0,0 +1 @@', '+a'), 'a\n'],
  ])
  allRefuse([
    ['a deletion that adds', 'a\n', lines('--- a/f', '+++ /dev/null', '@@', '-a', '+b'), 'invalid_argument', /deletes a file, but/],
    ['the same with markers', 'a\n', envelope('*** Delete File: f', '-a', '+b'), 'invalid_argument', /deletes a file, but/],
    ['a new binary file', null, lines('diff --git a/f b/f', 'new file mode 100644', 'Binary files /dev/null and b/f differ'), 'invalid_argument', /binary/],
    ['context in a new file', null, lines('--- /dev/null', '+++ b/f', '@@', ' a', '+b'), 'invalid_argument', /Line 4.*new file/],
    ["git's change to a missing file", null, lines('diff --git a/f b/f', ...names, '@@ -0,0 +1 @@', '+a'), 'not_found', /work\/f/],
    ['names of another file after a marker', 'a\n', update('--- a/g', '+++ b/g', '@@', '-a'), 'invalid_argument', /no change/],
    ['a padded header after a hunk', 'a\n', update('-a', ' *** Delete File: g'), 'no_match', /at the margin/],
    ['a patch cut short after a marker as context', 'a\n*** End Patch\nb\n', lines('*** Begin Patch', '*** Update File: f', '-a', ' *** End Patch', '-b'), 'invalid_argument', /never closed/],
    ['a hunk after the end', 'a\nb\n', update('-a') + lines('@@', '-b'), 'invalid_argument', /must stand between/],
    ['one form after the other', 'a\n', unified('@@ -1 +1 @@', '-a', '+b') + envelope('*** Delete File: f'), 'invalid_argument', /another form/],
  ])
})

describe.each([
  ['UTF-8 with a BOM', (text) => Buffer.from(`\ufeff${text}`)],
  ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['Latin-1', (text) => Buffer.from(text, 'latin1')],
])('a file in %s', (_name, encode) => {
  const text = (word) => `def première():  \n  été\n\ndef deuxième(): \n  ${word}\n  le garçon a déjà mangé`
  const hunk = ['@@ def deuxième():', '-  été', '+  hôtel', '   le garçon a déjà mangé']
  const savings = [(patch) => patch, (patch) => `\ufeff${patch.replaceAll('\n', '\r\n')}`, (patch) => `\n\n${patch}  \n\n`, (patch) => patch.trimEnd()]

  test.each(['\n', '\r\n'])('with %j takes a patch however that was saved', async (ending) => {
    const { ws, dir } = await openWork()
    const file = (word) => encode(text(word).replaceAll('\n', ending))
    for (const patch of savings.flatMap((save) => [save(update(...hunk)), save(unified(...hunk))])) {
      await ws.writeBinary('work/f', file('été'))
      await ws.applyPatch(patch, { path: 'work' })
      expect(tree(dir, 'hex').f, patch).toBe(file('hôtel').toString('hex'))
    }
  })
})

test("no file's note hides another's", async () => {
  const { ws } = await openWork({ f: 'a \n', g: '‘b’\n' })
  const { note } = await ws.applyPatch(update('-a', '*** Update File: g', "-'b'"), { path: 'work' })
  expect(note).toMatch(/blanks.*quotes/)
})

test('thousands of like hunks each find their place', async () => {
  const numbers = Array.from({ length: 5000 }, (_, number) => number)
  const file = (word) => numbers.map((number) => `def f${number}():\n  ${word}\n`).join('')
  for (const heading of [(number) => `@@ def f${number}():`, () => '@@']) {
    await gives('', file('x'), update(...numbers.map((number) => `${heading(number)}\n-  x\n+  y`)), file('y'))
  }
})

test('a hunk that fits too often to list is placed only by its number', async () => {
  const many = 'x\n'.repeat(10_001)
  await refuses('', `${many}m\nx\n`, update('@@', '-m', '@@', '-x'), 'ambiguous_match', /more than one/)
  await refuses('', `${many.slice(2)}m\nx\nx\n`, update('@@', '-m', '@@', '-x'), 'ambiguous_match', /more than one/)
  await gives('', `${many}x \n`, unified('@@ -10002 +10002 @@', '-x', '+y'), `${many}y\n`, /blanks/)
})

test.for([
  ['[a]\nv = 2\n[b]\nv = 1\n', '[a]'],
  ['# A\nv = 2\n# B\nv = 1\n', '# A'],
])('an anchor binds in a file with no indentation: %j', async ([text, anchor]) => {
  const { ws } = await openWork({ f: text })
  const patch = `*** Begin Patch\n*** Update File: work/f\n@@ ${anchor}\n-v = 1\n+v = 3\n*** End Patch`
  await expect(ws.applyPatch(patch)).rejects.toMatchObject({ code: 'no_match' })
})

test('a diff that seems to be cut short says so', async () => {
  const { ws } = await openWork({ f: 'a\nb\nc\nd\n' })
  expect((await ws.applyPatch('--- a/work/f\n+++ b/work/f\n@@ -1,4 +1,4 @@\n a\n-b\n-c\n')).note).toContain('cut short')
})

test.for(['b/f', 'f (refactored)'])('`+++ %s` is no new name', async (name) => {
  const { ws } = await openWork({ f: 'a\n' })
  const { changes } = await ws.applyPatch(`--- f\n+++ ${name}\n@@ -1 +1 @@\n-a\n+b\n`, { path: 'work' })
  expect(changes).toEqual([{ path: 'work/f', kind: 'modified' }])
})
