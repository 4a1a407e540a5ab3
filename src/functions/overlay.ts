export type Method = (...args: unknown[]) => unknown
export type Members = Record<string | symbol, unknown>

/** A view of `object` in which `methods` stand in for its own. The object itself is left as it is. */
export function overlay(object: Members, methods: ReadonlyMap<string | symbol, Method>): object {
  // Other methods run on the object itself, where its private fields are, and never hand it out.
  const passThrough: ProxyHandler<Method> = {
    apply(method, self, args: unknown[]) {
      const result = method.apply(self === view ? object : self, args)
      return result === object ? view : result
    },
  }
  const passed = new WeakMap<Method, Method>()
  const memberOf = (name: string | symbol): unknown => {
    const member = object[name] as Method
    if (typeof member !== 'function' || name === 'constructor') return member
    if (!passed.has(member)) passed.set(member, new Proxy(member, passThrough))
    return passed.get(member)
  }

  // A spy put over one of `methods` calls it, so on the object it would end up calling itself.
  const replaced = new Map<string | symbol, unknown>()
  // The target is a stand-in, since a proxy may not replace the methods of a frozen object.
  const view: object = new Proxy(Object.create(null) as object, {
    get: (_, name) => replaced.get(name) ?? methods.get(name) ?? memberOf(name),
    set: (_, name, value) =>
      methods.has(name) ? Boolean(replaced.set(name, value)) : Reflect.set(object, name, value),
    deleteProperty: (_, name) => replaced.delete(name) || Reflect.deleteProperty(object, name),
    has: (_, name) => name in object,
    getPrototypeOf: () => Object.getPrototypeOf(object) as object | null,
    ownKeys: () => Reflect.ownKeys(object),
    getOwnPropertyDescriptor(_, name) {
      const descriptor = Reflect.getOwnPropertyDescriptor(object, name)
      return descriptor && { ...descriptor, configurable: true }
    },
  })
  return view
}
