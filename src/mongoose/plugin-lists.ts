import { type AnyConnection, type Base, wrapMethod } from './internals'

type Listener = (owner: Base | AnyConnection, options: unknown) => void
type AddPlugin = (plugin: object, options?: unknown) => Base | AnyConnection

const listeners = new WeakMap<object, Listener>()

/**
 * `mongoose.plugin` and `connection.plugin` only list a plugin for models yet to come. A script may compile none, and
 * its writes still have to be heard, so `listener` is told at once.
 */
export function onListed(plugin: object, listener: Listener): void {
  listeners.set(plugin, listener)
}

export function patchPluginLists(base: Base): void {
  const owners = [Object.getPrototypeOf(base) as object, base.Connection.prototype]
  // The default instance has a copy of the method, for `import { plugin }`.
  if (Object.hasOwn(base, 'plugin')) owners.push(base)
  for (const owner of owners) {
    wrapMethod<AddPlugin>(owner, 'plugin', (original) => {
      return function (this: unknown, plugin: object, options?: unknown) {
        const result = original.call(this, plugin, options)
        listeners.get(plugin)?.(result, options)
        return result
      }
    })
  }
}
