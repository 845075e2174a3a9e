export type * from './index.js'
export { createHandler } from './index.js'
