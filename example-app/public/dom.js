export const $ = (selector) => document.querySelector(selector)

/** Makes an element from 'tag.class'. Strings become text nodes, so nothing that a user wrote is parsed as markup. */
export function h(selector, properties, ...children) {
  const [tag, ...classes] = selector.split('.')
  const element = Object.assign(document.createElement(tag), properties)
  element.classList.add(...classes)
  element.append(...children.flat().filter(Boolean))
  return element
}
