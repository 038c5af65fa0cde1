// The least that a program built on pubsub's two libraries does before it can say anything.
import 'pino'
import 'yargs'

console.error('imported')
