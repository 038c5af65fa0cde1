/** @import { Report } from './server.js' */
import { element, find, say } from './dom.js'
import { urlOf } from './server.js'

let shown = ''

/** @param {Report} report */
export function showCommands ({ endpoints, settings: { httpSub, httpPub, subToken, pubToken, tokenAt } }) {
  const listening = (/** @type {string} */ flag) => endpoints.filter((endpoint) => endpoint.flag === flag)
  const subscribing = listening('sub').map(({ name, address }) => subscribeCommand(address, subToken || tokenAt.includes(name)))
  const publishing = listening('pub').map(({ name, address }) => publishCommand(address, pubToken || tokenAt.includes(name)))
  if (httpSub) subscribing.push(`${curl(subToken)} -N ${quote(urlOf('sub'))}`)
  if (httpPub) publishing.push(`echo hello | ${curl(pubToken)} -T - -X POST ${quote(urlOf('pub'))}`)

  // New buttons would take the keyboard's focus away.
  const commands = JSON.stringify([subscribing, publishing])
  if (commands === shown) return
  shown = commands
  const items = [...itemsOf('Subscribe', subscribing), ...itemsOf('Publish', publishing)]
  find('#commands ul').replaceChildren(...items)
  find('#commands').hidden = items.length === 0
}

/**
 * @param {string} label
 * @param {(string | null)[]} commands
 */
function itemsOf (label, commands) {
  return commands.filter((command) => command !== null).map((command) => {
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

/**
 * @param {string} address
 * @param {boolean} needsToken
 */
function subscribeCommand (address, needsToken) {
  const client = clientFor(address, { nc: 'nc', openssl: 'openssl s_client -quiet' })
  return client && (needsToken ? `echo "$TOKEN" | ${client}` : client)
}

/**
 * @param {string} address
 * @param {boolean} needsToken
 */
function publishCommand (address, needsToken) {
  const client = clientFor(address, { nc: 'nc -N', openssl: 'openssl s_client -quiet -no_ign_eof -nocommands' })
  return client && `${needsToken ? 'printf \'%s\\nhello\\n\' "$TOKEN"' : 'echo hello'} | ${client}`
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

/** @param {boolean} needsToken */
function curl (needsToken) {
  return needsToken ? 'curl --oauth2-bearer "$TOKEN"' : 'curl'
}

/** @param {string} word for a shell */
function quote (word) {
  return /^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`
}
