import { geometricMean } from 'simple-statistics'
import type { Cell, Mark, RowResult, Table } from '../harness/suite'

export interface ComparedRow extends RowResult {
  /** How many times better than its baseline the subject is; under 1 where it loses. */
  lead?: number
}

export interface ComparedTable extends Table {
  results: ComparedRow[]
  meanLead?: number
}

function baselineOf(row: RowResult, table: Table, all: RowResult[]): number | undefined {
  if (row.relativeTo) return all.find(({ name }) => name === row.relativeTo)?.cells[table.subject]?.value

  const ruledOut: Mark[] = table.exactPeersOnly ? ['shared', 'wrong', 'inexact'] : ['shared', 'wrong']
  const counts = (cell?: Cell) => cell?.value !== undefined && !cell.marks?.some((mark) => ruledOut.includes(mark))
  const values = (table.peers ?? []).flatMap((peer) => (counts(row.cells[peer]) ? [row.cells[peer]!.value!] : []))
  if (values.length === 0) return undefined
  return row.lowerIsBetter ? Math.min(...values) : Math.max(...values)
}

function leadOf(row: RowResult, table: Table, all: RowResult[]): number | undefined {
  const { value: own = 0, marks = [] } = row.cells[table.subject] ?? {}
  const baseline = baselineOf(row, table, all) ?? 0
  if (marks.length > 0 || own <= 0 || baseline <= 0) return undefined
  return row.lowerIsBetter ? baseline / own : own / baseline
}

/** One data set can carry the mean of all, so each has its own too. */
export function meanLeadsByDataset(results: ComparedRow[]): [dataset: string, mean: number][] {
  return [...new Set(results.map((row) => row.dataset!))].map((dataset) => [
    dataset,
    geometricMean(results.filter((row) => row.dataset === dataset).map((row) => row.lead!)),
  ])
}

/** Sets the table's subject against the best eligible peer of each row. */
export function compare(table: Table, all: RowResult[]): ComparedTable {
  const results = all
    .filter((row) => table.rows?.test(row.name) ?? true)
    .map((row) => ({ ...row, lead: leadOf(row, table, all) }))
  const leads = results.flatMap(({ lead }) => lead ?? [])
  // A mean that left out a failed row would flatter.
  const hasMean = table.headline && leads.length > 0 && leads.length === results.length
  return { ...table, results, meanLead: hasMean ? geometricMean(leads) : undefined }
}
