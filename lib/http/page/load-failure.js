// The server puts this inside index.html, since it has to run when no other file of the page can be loaded.
window.addEventListener('error', async ({ target }) => {
  if (!(target instanceof window.HTMLScriptElement) || target.type !== 'module') return
  const alarm = /** @type {HTMLElement} */ (document.querySelector('#alarm'))
  alarm.textContent = await explainLoadFailure()
  alarm.hidden = false
  for (const part of document.querySelectorAll('main, #status, nav')) part.setAttribute('hidden', '')
}, true)

async function explainLoadFailure () {
  const { origin, pathname } = window.location
  if (!pathname.endsWith('/')) return `This page cannot load its files, because its address lacks the last slash. Open ${origin}${pathname}/ instead.`

  // Like the request for a module, and unlike a plain GET, this one carries the Origin header.
  const response = await fetch(`${origin}${pathname}healthz`, { method: 'OPTIONS' }).catch(() => null)
  if (response?.status === 403) return `The server takes ${origin} for another site, as it does behind a proxy. Start it with --http-origin ${origin}.`
  return 'This page could not load its scripts. Reload it, and check that any proxy passes on every path below this one.'
}
