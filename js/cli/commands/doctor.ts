import { mkdir, mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Command } from 'commander'
import type * as Api from '../../../index.js'
import { platformName } from '../../platform.js'
import { Workspace } from '../../workspace.js'
import { examples, type GlobalOptions } from '../options.js'
import { stdout, styled } from '../printer.js'

const CONTAINMENT: Record<Api.Capabilities['containment'], string> = {
  kernel: 'kept inside their mounts by the kernel',
  handles: 'kept inside their mounts, one directory handle at a time',
}

export function addDoctor(program: Command): void {
  program
    .command('doctor')
    .description('show what this machine enforces, and the remedy for the rest')
    .addHelpText('after', examples({ doctor: 'works in any folder' }))
    .action(async (_options: object, command: Command) => {
      const capabilities = await probe()
      if (command.optsWithGlobals<GlobalOptions>().json) stdout.json(capabilities)
      else showCapabilities(capabilities)
    })
}

/** On a throwaway workspace, since a person asks this before there is a real one. */
async function probe(): Promise<Api.Capabilities> {
  const folder = await mkdtemp(join(tmpdir(), 'mountkeep-doctor-'))
  try {
    const path = join(folder, 'probe')
    await mkdir(path)
    const workspace = await Workspace.open({
      store: join(folder, 'store'),
      mounts: [{ name: 'probe', path, watch: 'never' }],
    })
    return await workspace.capabilities().finally(() => workspace.close())
  } finally {
    await rm(folder, { recursive: true, force: true })
  }
}

function showCapabilities({ containment, sandboxes, notes }: Api.Capabilities): void {
  const isConfined = sandboxes.length > 0
  stdout.table([
    ['Machine', `${platformName()}, Node ${process.versions.node}`],
    ['File tools', styled('green', CONTAINMENT[containment])],
    [
      'Commands',
      isConfined
        ? styled('green', `confined by ${sandboxes.join(' or ')}`)
        : styled('red', 'refused: no sandbox works here'),
    ],
  ])
  const advice = [...notes, ...remedies(sandboxes)]
  if (advice.length > 0) stdout.line()
  for (const line of advice) stdout.line('- ', line)
}

function remedies(sandboxes: Api.Sandbox[]): string[] {
  const installBubblewrap =
    'For the fullest sandbox, install bubblewrap (such as with "apt install bubblewrap") and let it make user namespaces.'
  const goUnconfined = 'To run commands unconfined, set commands.sandbox to "none" in the configuration.'
  return [
    ...(process.platform === 'linux' && !sandboxes.includes('bubblewrap') ? [installBubblewrap, ...namespaceRemedies()] : []),
    ...(sandboxes.length === 0 ? [goUnconfined] : []),
  ]
}

/** The two usual reasons why an installed bubblewrap does not work. */
function namespaceRemedies(): string[] {
  const forUbuntu =
    'Ubuntu 24.04 and later let a program make user namespaces only if an AppArmor profile admits it. Put ' +
    '"profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }" into /etc/apparmor.d/bwrap, after the line ' +
    '"abi <abi/4.0>,", and run "sudo apparmor_parser -r /etc/apparmor.d/bwrap".'
  const forContainers =
    'In a container, the runtime must allow it. For Docker that is "--security-opt seccomp=unconfined ' +
    '--security-opt apparmor=unconfined --security-opt systempaths=unconfined". Or make the container the boundary, ' +
    'and set commands.sandbox to "none".'
  return [forUbuntu, forContainers]
}
