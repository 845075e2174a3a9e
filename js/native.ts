// What src/binding exports. `npm run declare` writes the declarations of its classes.

import type * as Classes from './native-classes.js'

export type Addon = typeof Classes
export type NativeWorkspace = Classes.Workspace
export type NativeRun = Classes.Run
export type NativeFork = Classes.Fork
export type NativeControl = Classes.Control
