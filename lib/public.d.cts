// For CommonJS programs. Node can `require` this package, which TypeScript's `node16` setting does not know.
import type * as Module from './public.js' with { 'resolution-mode': 'import' }

export type * from './public.js' with { 'resolution-mode': 'import' }
export const createServer: typeof Module.createServer
export const connect: typeof Module.connect
