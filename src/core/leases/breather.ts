import { setImmediate } from '../time'

const LONGEST_RUN_MS = 2

/** Local hits need no I/O, so a loop of them would keep renewals, announcements and the application's timers out. */
export class Breather {
  private nextTurn?: Promise<void>
  private runBeganAt = 0

  /** A promise to wait for, if the event loop has not turned for a while. */
  pause(at: number): Promise<void> | undefined {
    if (this.nextTurn) return at - this.runBeganAt > LONGEST_RUN_MS ? this.nextTurn : undefined
    this.runBeganAt = at
    this.nextTurn = new Promise((resolve) => setImmediate(() => resolve((this.nextTurn = undefined))))
    return undefined
  }
}
