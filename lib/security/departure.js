/** A client left during its handshake without trying a lock, as a health check does. */
export class Departure extends Error {}
