/**
 * Does not split: passes each block on as it came. Lines that arrive in pieces get mixed up, so this is
 * only here to show what splitting costs and what it prevents.
 * @type {import('../public.js').CreateSplitter}
 */
export default function createSplitter () {
  return function split (block, deliver) {
    deliver(block)
  }
}
