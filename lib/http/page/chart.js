/** @import UPlot from 'uplot' */
import { find } from './dom.js'
import { formatAge } from './format.js'

const SHORTEST_SPAN = 60
const LONGEST_SPAN = 300
const SIZE_STEPS = Array.from({ length: 50 }, (_, power) => 2 ** power)

/** @type {typeof UPlot} */
const Plot = Reflect.get(window, 'uPlot')

/** A figure in bytes, over a graph of its last few minutes. Times are seconds before the newest point. */
export class Chart {
  /** @type {{ time: number, value: number | null }[]} */
  #points = []
  #figure
  #format
  #plot

  /**
   * @param {string} section its selector
   * @param {string} colour a variable of the style sheet
   * @param {(value: number) => string} format
   */
  constructor (section, colour, format) {
    this.#figure = find(`${section} .figure`)
    this.#format = format
    const frame = find(`${section} .plot`)
    const size = () => ({ width: frame.clientWidth, height: frame.clientHeight })
    this.#plot = new Plot({ ...size(), ...plotOptions(colour, format) }, [[], []], frame)
    new window.ResizeObserver(() => this.#plot.setSize(size())).observe(frame)
    window.matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.#plot.redraw())
  }

  /** @param {number | null} value none leaves a gap */
  add (value) {
    const now = Date.now() / 1000
    this.#points = [...this.#points.filter(({ time }) => time >= now - LONGEST_SPAN), { time: now, value }]
    this.#figure.textContent = value === null ? '–' : this.#format(value)
    this.#plot.setData([this.#points.map(({ time }) => time - now), this.#points.map((point) => point.value)])
  }
}

/**
 * @param {string} colour
 * @param {(value: number) => string} format
 * @returns {Omit<UPlot.Options, 'width' | 'height'>}
 */
function plotOptions (colour, format) {
  const axis = { stroke: () => styleOf('--quiet'), font: '11px system-ui, sans-serif', ticks: { show: false } }
  return {
    legend: { show: false },
    cursor: { show: false },
    padding: [8, 12, 0, 0],
    scales: {
      x: { time: false, range: ({ data }) => [Math.min(data[0][0] ?? 0, -SHORTEST_SPAN), 0] },
      y: { range: (_plot, _least, most) => [0, Math.max(most * 1.1, 1024)] }
    },
    axes: [
      { ...axis, size: 20, space: 70, incrs: [15, 30, 60, 120], grid: { show: false }, values: (_plot, times) => times.map(formatTime) },
      { ...axis, size: 68, space: 20, incrs: SIZE_STEPS, grid: { stroke: () => styleOf('--rule'), width: 1 }, values: (_plot, sizes) => sizes.map(format) }
    ],
    series: [{}, { stroke: () => styleOf(colour), fill: () => styleOf(colour, '22'), width: 2, points: { show: false } }]
  }
}

/** @param {number} time */
function formatTime (time) {
  return time === 0 ? 'now' : `−${formatAge(-time * 1000).replace(' 0s', '')}`
}

/**
 * A canvas knows no style sheet, so colours are looked up at each drawing.
 * @param {string} variable
 * @param {string} [opacity] two hexadecimal digits
 */
function styleOf (variable, opacity = '') {
  return window.getComputedStyle(document.body).getPropertyValue(variable).trim() + opacity
}
