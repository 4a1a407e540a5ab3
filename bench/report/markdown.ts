import { markdownTable } from 'markdown-table'
import type { Cell, Mark } from '../harness/suite'
import { type ComparedTable, meanLeadsByDataset } from './compare'

const SYMBOLS: Record<Mark, string> = { shared: '†', inexact: '‡', wrong: '✗' }

export const LEGEND = [
  'A number in brackets after a workload is its concurrent callers. Figures are medians of interleaved rounds.',
  'Lead: how many times better the first column is than the best peer, or than the first row of its kind where a table has no peers.',
  `${SYMBOLS.shared} Callers get the same object, so one's edit shows in the next. Never the baseline.`,
  `${SYMBOLS.inexact} A hit differs from the uncached result, for instance in its types.`,
  `${SYMBOLS.wrong} Gave stale answers. Never the baseline.`,
].join('\n\n')

export const formatLead = (lead?: number) => (lead === undefined ? '' : `${lead.toFixed(2)}×`)

function formatCell(cell?: Cell): string {
  if (!cell) return ''
  if (cell.value === undefined) return cell.neverHits ? 'never hits' : 'failed'
  const marks = (cell.marks ?? []).map((mark) => SYMBOLS[mark]).join('')
  const value = cell.value.toLocaleString('en', { maximumSignificantDigits: 3 })
  return [value, marks, cell.note && `(${cell.note})`].filter(Boolean).join(' ')
}

/** The table as Markdown, without the columns and rows in which nothing ran. */
export function toMarkdown({ title, subject, peers = [], beside = [], results, meanLead }: ComparedTable): string {
  const columns = [subject, ...peers, ...beside].filter((name) => results.some((row) => row.cells[name]))
  const rows = results.filter((row) => columns.some((name) => row.cells[name]))
  if (rows.length === 0) return ''

  const lines = [
    ['Workload', 'Data', 'Unit', 'Lead', ...columns],
    ...rows.map((row) => [
      row.name,
      row.dataset ?? '',
      row.unit,
      formatLead(row.lead),
      ...columns.map((name) => formatCell(row.cells[name])),
    ]),
  ]
  if (meanLead) {
    const means = [...meanLeadsByDataset(results), ['all', meanLead] as const]
    lines.push(...means.map(([dataset, mean]) => ['Geometric mean', dataset, '', formatLead(mean)]))
  }

  const used = lines[0]!.map((_, index) => index).filter((index) => lines.slice(1).some((line) => line[index]))
  const table = markdownTable(
    lines.map((line) => used.map((index) => line[index] ?? '')),
    { align: used.map((index) => (index < 3 ? 'l' : 'r')) },
  )
  return `### ${title}\n\n${table}\n\n`
}
