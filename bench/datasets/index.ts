import { blog } from './blog'
import type { Dataset } from './dataset'
import { flat } from './flat'
import { longText } from './long-text'
import { nested } from './nested'

/** A data set listed here joins the `queries` suite, and `--dataset` runs any other suite on it. */
export const datasets: Record<string, Dataset> = { blog, flat, nested, 'long-text': longText }

export const DEFAULT_DATASET = 'blog'
