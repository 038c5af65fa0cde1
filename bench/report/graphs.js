// Each graph is one SVG with its own title, legend and background, so it reads anywhere.
import * as Plot from '@observablehq/plot'
import { parseHTML } from 'linkedom'
import { labelOf } from './findings.js'
import { formatNumber, metric } from './metrics.js'
import { isDriverBound, summarize } from './result.js'

/** @import { Graph, Section } from './result.js' */
/** @typedef {ReturnType<typeof pointsOf>[number]} Point */

// Okabe and Ito's palette. Dashes and symbols tell the curves apart without it.
const COLOURS = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#000000', '#56b4e9']
const FADED = '#a8b1ba'
const DASHES = ['none', '7 3', '2 3', '9 3 2 3', '13 4', '4 4', '1 5']
/** @type {Plot.SymbolName[]} */
const SYMBOLS = ['circle', 'square', 'triangle', 'diamond', 'cross', 'star', 'wye']

const WIDTH = 800
const MARGIN_TOP = 60
const CHARACTER_WIDTH = 7.5
const MAX_NAME = 30

const compact = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 }).format

/**
 * @param {Section} section
 * @param {Graph} graph
 * @returns {string | undefined} SVG, unless there is nothing to draw
 */
export function drawGraph (section, graph) {
  const points = pointsOf(section, graph.metric)
  if (points.length === 0) return undefined
  const hasNumericX = points.every(point => typeof point.x === 'number' && point.x > 0)
  const { marks = [], ...options } = hasNumericX ? curves(points, section, graph) : bars(points, graph)

  const svg = Plot.plot({
    document: parseHTML('<html></html>').document,
    width: WIDTH,
    marginTop: MARGIN_TOP,
    marginBottom: 50,
    marks,
    ...options
  })
  svg.setAttribute('xmlns', 'http://www.w3.org/2000/svg')
  svg.setAttribute('font-size', '13')
  svg.setAttribute('color', '#1f2328')
  const { label, better } = metric(graph.metric)
  addBackgroundAndTitle(svg, `${label} by ${section.xLabel}${better ? `: ${better} is better` : ''}`, section.title)
  return svg.outerHTML
}

/**
 * @param {Section} section
 * @param {string} key
 */
function pointsOf (section, key) {
  return section.rows.flatMap(row => {
    const summary = summarize(row, key)
    return summary && summary.min > 0 ? [{ series: labelOf(row.series, section), x: row.x, isBound: isDriverBound(row), ...summary }] : []
  })
}

/**
 * @param {Point[]} points
 * @param {Section} section
 * @param {Graph} graph
 * @returns {Plot.PlotOptions}
 */
function curves (points, section, { metric: key, ceiling }) {
  const names = [...new Set(points.map(point => point.series))]
  const entries = names.flatMap((name, index) => {
    const own = points.filter(point => point.series === name)
    const stroke = name.endsWith('(incorrect)') ? FADED : COLOURS[index % COLOURS.length]
    const symbol = SYMBOLS[index % SYMBOLS.length]
    const strokeDasharray = DASHES[index % DASHES.length]
    return [
      Plot.ruleX(own, { x: 'x', y1: 'min', y2: 'max', stroke }),
      Plot.line(own, { x: 'x', y: 'median', sort: 'x', stroke, strokeDasharray }),
      Plot.dot(own.filter(point => !point.isBound), { x: 'x', y: 'median', r: 4, symbol, stroke, fill: stroke }),
      Plot.dot(own.filter(point => point.isBound), { x: 'x', y: 'median', r: 4, symbol, stroke, fill: 'white' }),
      legendLine(index, { stroke, strokeDasharray }),
      Plot.dot([0], { ...legendPlace(index, 38), r: 4, symbol, fill: stroke }),
      legendText(index, name.length > MAX_NAME ? `…${name.slice(1 - MAX_NAME)}` : name)
    ]
  })
  if (ceiling) {
    const style = { stroke: '#8c959f', strokeWidth: 4, strokeOpacity: 0.5 }
    entries.unshift(Plot.line(ceiling.points, { x: 'x', y: 'y', clip: true, ...style }), legendLine(names.length, style), legendText(names.length, ceiling.label))
  }
  if (points.some(point => point.isBound)) entries.push(legendText(names.length + 1, 'hollow: driver-bound', 18))

  const values = points.flatMap(point => [point.min, point.max])
  const limits = ceiling?.points.map(point => point.y) ?? values
  // The ceiling need only enter the frame: showing all of it would squeeze the curves together.
  const low = Math.min(...values, Math.max(...limits))
  const high = Math.max(...values, Math.min(...limits))
  // A log axis over a narrow range would make noise look like a trend, but a ceiling is straight only on one.
  const isLog = Boolean(ceiling) || high > 10 * low
  const yTicks = isLog ? logTicks(low, high) : undefined
  const axis = /** @type {const} */ ({ labelAnchor: 'center', labelArrow: false })
  return {
    height: 420,
    marginLeft: 75,
    marginRight: 80 + CHARACTER_WIDTH * Math.min(MAX_NAME, Math.max(12, ...names.map(name => name.length))),
    x: { type: 'log', inset: 12 },
    y: { type: isLog ? 'log' : 'linear', domain: [isLog ? low : 0, high], inset: 10 },
    marks: [
      Plot.gridY({ ticks: yTicks }),
      Plot.axisY({ ...axis, ticks: yTicks, text: compact, label: metric(key).label + (isLog ? ', log scale' : '') }),
      Plot.axisX({ ...axis, ticks: [...new Set(points.map(point => point.x))], text: x => x.toLocaleString('en-US'), label: `${section.xLabel}, log scale` }),
      ...entries
    ]
  }
}

/**
 * 1, 2, 5, 10, 20…, with more between them over a narrow range, and only the powers of ten over a vast one.
 * @param {number} low
 * @param {number} high
 */
function logTicks (low, high) {
  let steps = [1, 2, 5]
  if (high / low < 20) steps = [1, 1.5, 2, 3, 4, 5, 7]
  if (high / low > 1e4) steps = [1]
  const ticks = []
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power++) ticks.push(...steps.map(step => step * 10 ** power))
  return ticks.filter(tick => tick >= low && tick <= high)
}

// Plot's own legends are HTML, which an SVG file cannot hold.

/** @type {(index: number, dx: number) => { frameAnchor: 'top-right', dx: number, dy: number }} */
const legendPlace = (index, dx) => ({ frameAnchor: 'top-right', dx, dy: 10 + 22 * index })

/** @type {(index: number, style: Plot.MarkOptions) => Plot.Markish} */
const legendLine = (index, style) =>
  Plot.vector([0], { ...legendPlace(index, 18), ...style, shape: 'spike', r: 0, length: 40, rotate: 90, anchor: 'start' })

/** @type {(index: number, text: string, dx?: number) => Plot.Markish} */
const legendText = (index, text, dx = 66) =>
  Plot.text([text], { ...legendPlace(index, dx), textAnchor: 'start', lineAnchor: 'middle' })

/**
 * A group of bars for each workload. Workloads differ a thousandfold, so each is scaled to its largest.
 * @param {Point[]} points
 * @param {Graph} graph
 * @returns {Plot.PlotOptions}
 */
function bars (points, graph) {
  const names = [...new Set(points.map(point => point.series))]
  const groups = [...new Set(points.map(point => point.x))]
  const shares = points.map(point => {
    const largest = Math.max(...points.filter(other => other.x === point.x).map(other => other.median))
    const text = formatNumber(point.median) + (point.isBound ? ' (driver-bound)' : '')
    return { ...point, text, share: 100 * point.median / largest, low: 100 * point.min / largest, high: 100 * point.max / largest }
  })
  const place = { y: 'series', fy: 'x' }
  return {
    height: MARGIN_TOP + 50 + groups.length * (names.length + 1) * 17,
    marginLeft: 110 + CHARACTER_WIDTH * Math.max(...names.map(name => name.length)),
    marginRight: 190,
    x: { label: `${metric(graph.metric).label}, as % of the largest in each group`, grid: true, labelAnchor: 'center', labelArrow: false },
    y: { domain: names, label: null, tickSize: 0 },
    fy: { domain: groups, axis: null, padding: 0.15 },
    color: { domain: names, range: COLOURS },
    marks: [
      Plot.axisFy({ anchor: 'left', label: null, fontWeight: 'bold', dx: -15 - CHARACTER_WIDTH * Math.max(...names.map(name => name.length)) }),
      Plot.barX(shares, { ...place, x: 'share', fill: 'series', fillOpacity: 0.8 }),
      Plot.ruleY(shares, { ...place, x1: 'low', x2: 'high' }),
      Plot.text(shares, { ...place, x: 'high', text: 'text', textAnchor: 'start', dx: 6 })
    ]
  }
}

/**
 * Without a background, dark text would vanish on a dark page.
 * @param {any} svg
 * @param {string} title
 * @param {string} subtitle
 */
function addBackgroundAndTitle (svg, title, subtitle) {
  /** @type {(name: string, attributes: Record<string, string>) => any} */
  function create (name, attributes) {
    const element = svg.ownerDocument.createElementNS('http://www.w3.org/2000/svg', name)
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value)
    return element
  }
  const heading = create('text', { x: '10', y: '22', 'text-anchor': 'start', 'font-size': '15', 'font-weight': 'bold' })
  heading.textContent = title
  const below = create('text', { x: '10', y: '41', 'text-anchor': 'start' })
  below.textContent = subtitle
  svg.prepend(create('rect', { width: '100%', height: '100%', fill: 'white' }), heading, below)
}
