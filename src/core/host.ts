import type { Engine } from './engine'

/** Where the layers above the core find their engine. The default cache's engine changes with `init`. */
export interface Host {
  /** Opens the default cache if nothing has yet. */
  readonly engine: Engine
  /** The engine, unless opening it now would settle on a store that `init` may be about to replace. */
  readonly configuredEngine: Engine | undefined
}
