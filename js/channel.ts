import { encodeArguments } from './argument.js'
import { type Control, controlFor } from './control.js'
import { withDeferredChanges } from './deferred.js'
import { toWorkspaceError, withWorkspaceErrors } from './error.js'
import { checkObject, encodeOptions, type Fields } from './request.js'
import { checkRequestSize } from './size.js'

type AsyncMethod = (...args: never[]) => Promise<unknown>
type AsyncMethodName<Native> = { [Name in keyof Native]: Native[Name] extends AsyncMethod ? Name : never }[keyof Native]
type ResultOf<Method> = Method extends (...args: never[]) => Promise<infer Result> ? Result : never

/** Calls the methods of one native object. It checks their arguments, and ties them to signals and listeners. */
export class Channel<Native extends { largestFile(): number }> {
  constructor(readonly native: Native) {}

  readonly largestFile = (): number => withWorkspaceErrors(() => this.native.largestFile())

  /** `positional` has the method's arguments in their order, under the names that a refusal calls them by. */
  async ask<Name extends AsyncMethodName<Native>>(
    name: Name,
    positional: Fields = {},
    givenOptions?: unknown,
  ): Promise<ResultOf<Native[Name]>> {
    let control: Control | undefined
    try {
      const options = givenOptions === undefined ? undefined : checkObject(givenOptions, 'options')
      checkRequestSize([positional, options], this.largestFile)
      const args = encodeArguments(positional)
      if (options) {
        args.push(encodeOptions(options, positional))
        control = controlFor(options)
      }
      const method = this.native[name] as AsyncMethod
      return withDeferredChanges(await Reflect.apply(method, this.native, [...args, control?.native]))
    } catch (thrown) {
      throw toWorkspaceError(thrown)
    } finally {
      control?.release()
    }
  }
}
