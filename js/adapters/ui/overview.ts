import type { Change, Conflict, MountInfo, RunSummary, Workspace } from 'mountkeep'

export interface Overview {
  /** It changes whenever history does. */
  version: string | undefined
  /** The latest first, each with its runs oldest first. */
  conversations: RunSummary[][]
  hasOlder: boolean
  forks: RunSummary[]
  mounts: Array<MountInfo & { fileCount: number }>
  drafts: Change[]
  conflicts: Conflict[]
}

/** The page asks each second, which also shows what other processes have done. */
export async function overview(workspace: Workspace, { limit }: { limit: number }): Promise<Overview> {
  const [status, { runs, cursor }, forks, branches] = await Promise.all([
    workspace.status(),
    workspace.runs({ limit }),
    workspace.forks(),
    workspace.branches(),
  ])
  const fileCount = (name: string) => status.mounts.find((mount) => mount.name === name)?.fileCount ?? 0
  return {
    version: branches.find(({ current }) => current)?.version,
    conversations: await conversations(workspace, runs),
    hasOlder: cursor !== undefined,
    forks,
    mounts: workspace.getMounts({ rules: true }).map((mount) => ({ ...mount, fileCount: fileCount(mount.name) })),
    drafts: status.mounts.flatMap(({ drafts }) => drafts),
    conflicts: status.mounts.flatMap(({ conflicts }) =>
      conflicts.map((conflict) => ({ ...conflict, marked: undefined })),
    ),
  }
}

/** Each is whole, also where it began before the oldest of `runs`. */
async function conversations(workspace: Workspace, runs: RunSummary[]): Promise<RunSummary[][]> {
  const homes = new Map<string, RunSummary[]>()
  const place = (run: RunSummary, home: RunSummary[]) => homes.set(run.id, home).get(run.id)?.push(run)
  for (const run of runs.toReversed()) {
    const home = run.continues === undefined ? [] : homes.get(run.continues)
    const arrivals = home ? [run] : await workspace.conversation(run.id)
    const joined = home ?? homes.get(arrivals[0]?.id ?? '') ?? []
    for (const arrival of arrivals) if (!homes.has(arrival.id)) place(arrival, joined)
  }
  return [...new Set(runs.map(({ id }) => homes.get(id) ?? []))]
}
