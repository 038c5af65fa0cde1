/** @type {import('./index.js').Protocol} */
export const lines = {
  publisherGreeting: '',
  subscriberGreeting: '',
  envelope: () => ({ publishHead: '', deliveryHead: '', tail: '\n' })
}
