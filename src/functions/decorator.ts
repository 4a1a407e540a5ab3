import { FreshgooseError } from '../core/errors'
import type { AsyncFunction, AsyncMethodDecorator } from './types'

export type Wrap = (original: AsyncFunction) => AsyncFunction

function named(wrapper: AsyncFunction, original: AsyncFunction): AsyncFunction {
  return Object.defineProperties(wrapper, { name: { value: original.name }, length: { value: original.length } })
}

/** Given a function and options, wraps the function. Given only options, makes a method decorator. */
export function wrapOrDecorate<Options>(
  owner: string,
  first: unknown,
  second: unknown,
  prepare: (options: Options) => Wrap,
): AsyncFunction | AsyncMethodDecorator {
  if (typeof first === 'function')
    return named(prepare(second as Options)(first as AsyncFunction), first as AsyncFunction)
  const wrap = prepare(first as Options)

  return ((target: unknown, context: unknown, descriptor?: PropertyDescriptor): unknown => {
    const isStandard = typeof context === 'object'
    const method: unknown = isStandard ? (context as DecoratorContext).kind === 'method' && target : descriptor?.value
    if (typeof method !== 'function') {
      throw new FreshgooseError(
        'INVALID_ARGUMENT',
        `@${owner} decorates methods. For a property, write ${owner}(fn, options).`,
      )
    }
    const wrapper = named(wrap(method as AsyncFunction), method as AsyncFunction)
    return isStandard ? wrapper : { ...descriptor, value: wrapper }
  }) as AsyncMethodDecorator
}
