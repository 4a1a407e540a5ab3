import { FreshgooseError } from '../core/errors'
import { unexpected } from '../core/input/checks'
import type { AsyncFunction, AsyncMethodDecorator } from './types'

/** `method` is the name of a decorated method. */
export type Wrap = (original: AsyncFunction, method?: string) => AsyncFunction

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
  if (second !== undefined)
    throw unexpected('INVALID_ARGUMENT', `The first argument of ${owner}()`, 'a function', first)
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
    const name = String(isStandard ? (context as DecoratorContext).name : context)
    const wrapper = named(wrap(method as AsyncFunction, name), method as AsyncFunction)
    return isStandard ? wrapper : { ...descriptor, value: wrapper }
  }) as AsyncMethodDecorator
}
