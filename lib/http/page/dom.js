import { formatText } from './format.js'

/**
 * @param {string} selector of something that index.html has
 * @returns {HTMLElement}
 */
export function find (selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector))
}

/**
 * Strings become text nodes. Nothing on the page is ever parsed as markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function element (tag, className, ...children) {
  const made = document.createElement(tag)
  if (className) made.className = className
  made.append(...children.map((child) => typeof child === 'string' ? formatText(child) : child))
  return made
}

/**
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function cell (className, ...children) {
  return element('td', className, ...children)
}

/**
 * Replaces only the cells that differ, so that an address stays selected while the numbers beside it change.
 * @param {string} section its selector
 * @param {HTMLElement[][]} rows
 */
export function fillTable (section, rows) {
  const body = /** @type {HTMLTableSectionElement} */ (find(`${section} tbody`))
  const headings = find(section).querySelectorAll('th')
  while (body.rows.length > rows.length) body.deleteRow(-1)
  rows.forEach((cells, index) => {
    const row = body.rows[index] ?? body.insertRow()
    cells.forEach((fresh, column) => {
      // A narrow screen has no room for columns, and shows this beside each figure.
      fresh.dataset.heading = headings[column]?.textContent ?? ''
      const old = row.cells[column]
      if (!old) row.append(fresh)
      else if (!old.isEqualNode(fresh)) old.replaceWith(fresh)
    })
  })
}

/**
 * Leaves the same text alone, or a screen reader would announce it again.
 * @param {string} selector
 * @param {string} text none hides the element
 */
export function say (selector, text) {
  const target = find(selector)
  const shown = formatText(text)
  if (target.textContent !== shown) target.textContent = shown
  target.hidden = text === ''
}
