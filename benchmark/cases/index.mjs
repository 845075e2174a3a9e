import { commandCases } from './commands.mjs'
import { conversationCases } from './conversations.mjs'
import { fileCases } from './files.mjs'
import { forkCases } from './forks.mjs'
import { historyCases } from './history.mjs'
import { logCases } from './log.mjs'
import { searchCases } from './search.mjs'

export const cases = [...historyCases, ...conversationCases, ...searchCases, ...fileCases, ...forkCases, ...commandCases, ...logCases]
