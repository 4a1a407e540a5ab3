import type { Redis } from 'ioredis'

/** The CPU time of Redis's one command thread, its networking included. */
export async function commandThreadMicroseconds(admin: Pick<Redis, 'info'>): Promise<number> {
  const seconds = [...(await admin.info('cpu')).matchAll(/used_cpu_(?:sys|user)_main_thread:([\d.]+)/g)]
  return seconds.reduce((sum, [, value]) => sum + Number(value) * 1e6, 0)
}
