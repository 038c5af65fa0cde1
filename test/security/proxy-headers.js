const SIGNATURE = Buffer.from('\r\n\r\n\0\r\nQUIT\n')

export function textHeader (address, port = 4000) {
  return Buffer.from(address.includes(':') ? `PROXY TCP6 ${address} ::1 ${port} 7000\r\n` : `PROXY TCP4 ${address} 127.0.0.1 ${port} 7000\r\n`)
}

/** @param {ArrayLike<number>} ip its 4 or 16 bytes */
export function binaryHeader (ip, port = 4000, extensions = []) {
  const body = [...ip, ...Buffer.alloc(ip.length, 1), port >> 8, port & 0xff, 0, 80, ...extensions]
  return framedHeader(0x21, ip.length === 4 ? 0x11 : 0x21, body)
}

export function framedHeader (command, protocol, body = [], length = body.length) {
  return Buffer.from([...SIGNATURE, command, protocol, length >> 8, length & 0xff, ...body])
}

export const LOCAL_HEADER = framedHeader(0x20, 0)
