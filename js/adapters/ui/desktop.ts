import { spawn } from 'node:child_process'

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: 'open', win32: 'explorer.exe' }
/** Some openers stay for as long as what they opened. */
const PATIENCE_MS = 1000

/** Hands a whole path to the desktop, as a double click does. False if that failed at once. */
export function openOnDesktop(path: string): Promise<boolean> {
  const child = spawn(OPENERS[process.platform] ?? 'xdg-open', [path], { stdio: 'ignore', detached: true })
  child.unref()
  return new Promise((resolve) => {
    // Explorer's exit code is 1 whatever happens.
    child
      .once('error', () => resolve(false))
      .once('exit', (code) => resolve(code === 0 || process.platform === 'win32'))
    setTimeout(() => resolve(true), PATIENCE_MS)
  })
}
