/** @import { Address, Report } from './server.js' */
import { element, find, say } from './dom.js'
import { urlOf } from './server.js'

/**
 * @typedef {{ command: string } | { reason: string } | null} Advice a command, or why there is none; nothing for
 *   standard input and output
 */

const TOKENS = { SUB_TOKEN: 'a subscriber\'s token', PUB_TOKEN: 'a publisher\'s token' }

let shown = ''

/** @param {Report} report */
export function showCommands ({ endpoints, settings: { httpSub, httpPub, subToken, pubToken, tokenAt } }) {
  const listening = (/** @type {string} */ flag) => endpoints.filter((endpoint) => endpoint.flag === flag)
  const subscribing = listening('sub').map((endpoint) => howToSubscribe(endpoint, subToken || tokenAt.includes(endpoint.name)))
  const publishing = listening('pub').map((endpoint) => howToPublish(endpoint, pubToken || tokenAt.includes(endpoint.name)))
  if (httpSub) subscribing.push({ command: `curl ${subToken ? '--oauth2-bearer "$SUB_TOKEN" ' : ''}-N ${quote(urlOf('sub'))}` })
  if (httpPub) publishing.push({ command: `echo hello | curl ${pubToken ? '--oauth2-bearer "$PUB_TOKEN" ' : ''}-T - -X POST ${quote(urlOf('pub'))}` })

  // New buttons would take the keyboard's focus away.
  const commands = JSON.stringify([subscribing, publishing])
  if (commands === shown) return
  shown = commands
  const items = [...itemsOf('Subscribe', subscribing), ...itemsOf('Publish', publishing)]
  find('#commands ul').replaceChildren(...items)
  find('#commands').hidden = items.length === 0
  const needed = Object.entries(TOKENS).filter(([name]) => commands.includes(`$${name}`)).map(([name, what]) => `${name} to ${what}`)
  say('#tokens', needed.length > 0 ? `First set the shell variable ${needed.join(', and ')}. Whoever runs this server gives tokens out.` : '')
}

/**
 * @param {string} label
 * @param {Advice[]} advice
 */
function itemsOf (label, advice) {
  return advice.filter((item) => item !== null).map((item) => {
    if ('reason' in item) return element('li', '', element('span', 'quiet', label), element('p', '', item.reason))
    const { command } = item
    const code = element('code', '', command)
    const button = element('button', '', 'Copy')
    button.ariaLabel = `Copy ${command}`
    button.addEventListener('click', () => {
      window.getSelection()?.selectAllChildren(code)
      // `navigator.clipboard` is missing on a page that came by plain HTTP from another machine.
      say('#copied', document.execCommand('copy') ? 'Copied.' : 'Selected: press Ctrl-C to copy it.')
    })
    button.addEventListener('blur', () => say('#copied', ''))
    return element('li', '', element('span', 'quiet', label), code, button)
  })
}

/** @param {Address} endpoint @param {boolean} needsToken @returns {Advice} */
function howToSubscribe ({ address, proxy, resume }, needsToken) {
  if (proxy) return throughProxy(address)
  const client = clientFor(address, { nc: 'nc', openssl: 'openssl s_client -quiet' })
  return client ? { command: sending(needsToken && '$SUB_TOKEN', resume && '10m') + client } : null
}

/** @param {Address} endpoint @param {boolean} needsToken @returns {Advice} */
function howToPublish ({ address, proxy, resume }, needsToken) {
  if (resume) return { reason: `${address} takes lines only from another pubsub, over a link that resumes.` }
  if (proxy) return throughProxy(address)
  const client = clientFor(address, { nc: 'nc -N', openssl: 'openssl s_client -quiet -no_ign_eof -nocommands' })
  return client ? { command: sending(needsToken && '$PUB_TOKEN', 'hello') + client } : null
}

/** @param {string} address */
function throughProxy (address) {
  return { reason: `${address} takes clients only through its proxy, so connect to the proxy's address.` }
}

/** @param {string | false} token @param {string | false} line @returns {string} the start of a pipeline that sends them */
function sending (token, line) {
  if (token && line) return `printf '%s\\n${line}\\n' "${token}" | `
  if (token) return `echo "${token}" | `
  return line ? `echo ${line} | ` : ''
}

/**
 * @param {string} address
 * @param {{ nc: string, openssl: string }} programs
 * @returns {string | null} none for standard input and output
 */
function clientFor (address, { nc, openssl }) {
  if (address.startsWith('unix:')) return `${nc} -U ${quote(address.slice('unix:'.length))}`
  const [, scheme, bound, port] = /^(\w+):\/\/(.+):(\d+)$/.exec(address) ?? []
  if (!scheme) return null

  // A server on every interface is reached by the name that this page was.
  const host = bound === '0.0.0.0' || bound === '[::]' ? window.location.hostname : bound
  if (scheme === 'tls') return `${openssl} -connect ${quote(`${host}:${port}`)}`
  return `${scheme === 'udp' ? 'nc -u -w1' : nc} ${quote(host.replace(/^\[|\]$/g, ''))} ${port}`
}

/** @param {string} word for a shell */
function quote (word) {
  return /^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`
}
