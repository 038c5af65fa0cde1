// Each graph is one SVG with its own title, legend and background, so it reads anywhere.
import * as Plot from '@observablehq/plot'
import { parseHTML } from 'linkedom'
import { labelOf } from './findings.js'
import { formatNumber, metric } from './metrics.js'
import { isDriverBound, summarize } from './result.js'

/** @import { Graph, Section } from './result.js' */
/** @typedef {ReturnType<typeof pointsOf>[number]} Point */

// Okabe and Ito's palette, with grey for raw. Dashes and symbols tell the curves apart without it.
const COLOURS = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#8c959f', '#000000', '#e69f00', '#56b4e9']
const DASHES = ['none', '7 3', '2 3', '9 3 2 3', '13 4', '4 4', '1 5']
/** @type {Plot.SymbolName[]} */
const SYMBOLS = ['circle', 'square', 'triangle', 'diamond', 'cross', 'star', 'wye']

// These keep their look from one result to the next.
const REGULARS = ['optimized', 'naive', 'no-empty-send', 'split2', 'raw', 'C']

// As wide as a phone, so that the text keeps its size there.
const WIDTH = 380
const TITLE_HEIGHT = 52
const LINE_HEIGHT = 19
const CHARACTER_WIDTH = 7
const MAX_NAME = 19

const AXIS = /** @type {const} */ ({ labelAnchor: 'center', labelArrow: false, labelOffset: 37 })

const compact = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 }).format

/** @type {(name: string) => string} */
const shorten = name => name.length > MAX_NAME ? `…${name.slice(1 - MAX_NAME)}` : name

/**
 * @param {Section} section @param {Graph} graph @param {Section[]} sections all of the result's, in which a series has one look
 * @returns {string | undefined} SVG, unless there is nothing to draw
 */
export function drawGraph (section, graph, sections) {
  const names = sections.flatMap(({ rows }) => rows.map(row => row.series))
  const points = pointsOf(section, graph.metric, [...new Set([...names.some(name => name !== 'C' && REGULARS.includes(name)) ? REGULARS : [], ...names])])
  if (points.length === 0) return undefined
  const hasNumericX = points.every(point => typeof point.x === 'number' && point.x > 0)
  const { marks = [], ...options } = hasNumericX ? curves(points, section, graph) : bars(points)

  const svg = Plot.plot({
    document: parseHTML('<html></html>').document,
    width: WIDTH,
    marginBottom: 44,
    marks,
    ...options
  })
  svg.setAttribute('xmlns', 'http://www.w3.org/2000/svg')
  svg.setAttribute('font-size', '13')
  svg.setAttribute('color', '#1f2328')
  const { label, better } = metric(graph.metric)
  addBackgroundAndTitle(svg, `${label}${better ? `: ${better} is better` : ''}`, section.title)
  return svg.outerHTML
}

/** @param {Section} section @param {string} key @param {string[]} order of the series' looks */
function pointsOf (section, key, order) {
  return section.rows.flatMap(row => {
    const summary = summarize(row, key)
    return summary && summary.min > 0 ? [{ series: labelOf(row.series, section), look: order.indexOf(row.series), x: row.x, isBound: isDriverBound(row), ...summary }] : []
  })
}

/** @param {Point[]} points @param {Section} section @param {Graph} graph @returns {Plot.PlotOptions} */
function curves (points, section, { ceiling }) {
  const names = [...new Set(points.map(point => point.series))]
  const notes = [...ceiling ? [ceiling.label] : [], ...points.some(point => point.isBound) ? ['hollow: driver-bound'] : []]
  const legendHeight = LINE_HEIGHT * Math.ceil((names.length + notes.length) / 2) + 8
  // Plot's own legends are HTML, which an SVG file cannot hold. This one has two columns, above the frame.
  /** @type {(index: number, dx: number) => { frameAnchor: 'top-left', dx: number, dy: number }} */
  const place = (index, dx) => ({ frameAnchor: 'top-left', dx: dx - 38 + index % 2 * 182, dy: LINE_HEIGHT * (index >> 1) + 6 - legendHeight })
  /** @type {(index: number, style: Plot.MarkOptions) => Plot.Markish} */
  const legendLine = (index, style) => Plot.vector([0], { ...place(index, 0), ...style, shape: 'spike', r: 0, length: 32, rotate: 90, anchor: 'start' })

  const entries = names.flatMap((name, index) => {
    const own = points.filter(point => point.series === name)
    const [{ look }] = own
    const [stroke, symbol, strokeDasharray] = [COLOURS[look % COLOURS.length], SYMBOLS[look % SYMBOLS.length], DASHES[look % DASHES.length]]
    return [
      Plot.ruleX(own, { x: 'x', y1: 'min', y2: 'max', stroke }),
      Plot.line(own, { x: 'x', y: 'median', sort: 'x', stroke, strokeDasharray }),
      Plot.dot(own.filter(point => !point.isBound), { x: 'x', y: 'median', r: 4, symbol, stroke, fill: stroke }),
      Plot.dot(own.filter(point => point.isBound), { x: 'x', y: 'median', r: 4, symbol, stroke, fill: 'white' }),
      legendLine(index, { stroke, strokeDasharray }),
      Plot.dot([0], { ...place(index, 16), r: 4, symbol, fill: stroke })
    ]
  })
  if (ceiling) {
    const style = { stroke: '#8c959f', strokeWidth: 4, strokeOpacity: 0.5 }
    entries.unshift(Plot.line(ceiling.points, { x: 'x', y: 'y', clip: true, ...style }), legendLine(names.length, style))
  }
  entries.push(...[...names.map(shorten), ...notes].map((text, index) => Plot.text([text], { ...place(index, 38), textAnchor: 'start', lineAnchor: 'middle' })))

  const values = points.flatMap(point => [point.min, point.max])
  const limits = ceiling?.points.map(point => point.y) ?? values
  // The ceiling need only enter the frame: showing all of it would squeeze the curves together.
  const low = Math.min(...values, Math.max(...limits))
  const high = Math.max(...values, Math.min(...limits))
  // A log axis over a narrow range would make noise look like a trend, but a ceiling is straight only on one.
  const isLog = Boolean(ceiling) || high > 10 * low
  return {
    height: TITLE_HEIGHT + legendHeight + 290,
    marginTop: TITLE_HEIGHT + legendHeight,
    marginLeft: 48,
    marginRight: 16,
    x: { type: 'log', inset: 12 },
    y: { type: isLog ? 'log' : 'linear', domain: [isLog ? low : 0, high], inset: 10 },
    marks: [
      Plot.gridY({ ticks: 5 }),
      Plot.axisY({ ticks: 5, tickFormat: isLog ? '~s' : compact, label: null }),
      Plot.axisX({ ...AXIS, ticks: [...new Set(points.map(point => point.x))], text: x => x.toLocaleString('en-US'), label: `${section.xLabel}; ${isLog ? 'both scales are log' : 'log scale'}` }),
      ...entries
    ]
  }
}

/**
 * A group of bars for each workload. Workloads differ a thousandfold, so each is scaled to its largest.
 * @param {Point[]} points @returns {Plot.PlotOptions}
 */
function bars (points) {
  const names = [...new Set(points.map(point => point.series))]
  const groups = [...new Set(points.map(point => point.x))]
  const shares = points.map(point => {
    const largest = Math.max(...points.filter(other => other.x === point.x).map(other => other.median))
    const text = formatNumber(point.median) + (point.isBound ? '*' : '')
    return { ...point, text, share: 100 * point.median / largest, low: 100 * point.min / largest, high: 100 * point.max / largest }
  })
  const place = { y: 'series', fy: 'x' }
  return {
    height: TITLE_HEIGHT + 60 + groups.length * (names.length + 2) * 16,
    marginTop: TITLE_HEIGHT + 16,
    marginLeft: 20 + CHARACTER_WIDTH * Math.max(6, ...names.map(name => shorten(name).length)),
    marginRight: 100,
    x: { ...AXIS, label: `% of the largest${points.some(point => point.isBound) ? '; * driver-bound' : ''}`, grid: true, ticks: 3 },
    y: { domain: names, label: null, tickSize: 0, tickFormat: shorten },
    fy: { domain: groups, axis: null, paddingInner: 2 / (names.length + 2), paddingOuter: 0 },
    marks: [
      Plot.text(groups, { fy: group => group, text: String, frameAnchor: 'top-left', lineAnchor: 'bottom', dy: -4, fontWeight: 'bold' }),
      Plot.barX(shares, { ...place, x: 'share', fill: point => COLOURS[point.look % COLOURS.length], fillOpacity: 0.8 }),
      Plot.ruleY(shares, { ...place, x1: 'low', x2: 'high' }),
      Plot.text(shares, { ...place, x: 'high', text: 'text', textAnchor: 'start', dx: 6 })
    ]
  }
}

/**
 * Without a background, dark text would vanish on a dark page.
 * @param {any} svg @param {string} title @param {string} subtitle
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
  const below = create('text', { x: '10', y: '41', 'text-anchor': 'start', 'font-size': '12' })
  below.textContent = subtitle
  svg.prepend(create('rect', { width: '100%', height: '100%', fill: 'white' }), heading, below)
}
