import type { ComparedTable } from './compare'
import { formatLead } from './markdown'

const WIDTH = 1040
const COLOURS = ['#2563eb', '#0d9488', '#d97706', '#9333ea', '#dc2626']

const distinct = <T>(items: T[]) => [...new Set(items)]

/** The leads of the headline tables as SVG: a panel for each table, and a bar for each workload and data set. */
export function toChart(tables: ComparedTable[]): string {
  const rows = tables.flatMap((table) => table.results)
  const workloads = distinct(rows.map((row) => row.name))
  const datasets = distinct(rows.map((row) => row.dataset))
  const height = 150 + workloads.length * (14 * datasets.length + 14)
  const panelWidth = (WIDTH - 160) / tables.length
  const leftOf = (panel: number) => 160 + panel * panelWidth

  const barsOf = (table: ComparedTable, panel: number) =>
    datasets.map((dataset) => ({
      type: 'bar',
      name: dataset,
      xAxisIndex: panel,
      yAxisIndex: panel,
      data: workloads.map((name) => table.results.find((row) => row.name === name && row.dataset === dataset)?.lead),
      label: { show: true, position: 'right', fontSize: 10, formatter: ({ value }: any) => formatLead(value) },
      markLine: { symbol: 'none', label: { show: false }, lineStyle: { color: '#111' }, data: [{ xAxis: 1 }] },
    }))

  const chart = require('echarts').init(null, null, { renderer: 'svg', ssr: true, width: WIDTH, height })
  chart.setOption({
    animation: false,
    backgroundColor: '#fff',
    color: COLOURS,
    legend: { bottom: 8 },
    title: tables.map(({ title, meanLead }, panel) => ({
      text: title,
      subtext: `Lead over the best peer, log scale. Geometric mean ${formatLead(meanLead)}`,
      left: leftOf(panel),
      top: 10,
      textStyle: { fontSize: 14 },
    })),
    grid: tables.map((_, panel) => ({ left: leftOf(panel), width: panelWidth - 70, top: 70, bottom: 60 })),
    xAxis: tables.map((_, gridIndex) => ({
      gridIndex,
      type: 'log',
      logBase: 2,
      min: 0.5,
      startValue: 1,
      axisLabel: { formatter: '{value}×' },
    })),
    yAxis: tables.map((_, gridIndex) => ({
      gridIndex,
      data: workloads,
      inverse: true,
      axisLabel: { show: !gridIndex },
      axisLine: { onZero: false },
    })),
    series: tables.flatMap(barsOf),
  })
  const svg = chart.renderToSVGString()
  chart.dispose()
  return svg
}
