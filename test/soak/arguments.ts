export function wholeNumber(name: string, text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`--${name} must be a positive whole number, received '${text}'.`)
  return Number(text)
}
