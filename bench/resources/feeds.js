// Made-up lines in the shape of real feeds. They are the same in every run.
const ARMOUR = '0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVW`abcdefghijklmnopqrstuvw'
const AIRCRAFT = ['AC148F', ...Array.from({ length: 39 }, (_, index) => (0xa00000 + index * 0x1d3b7).toString(16).toUpperCase())]

/** @typedef {(limit: number) => number} Random gives a whole number below the limit */

/** @type {(seed: number) => Random} Park and Miller's generator */
export const seededRandom = seed => limit => (seed = seed * 48271 % 2147483647) % limit

/** @type {Record<string, (random: Random) => string>} */
const LINES = {
  adsb (random) {
    const type = [1, 3, 3, 4, 4, 5, 7, 8][random(8)]
    const time = `2024/05/01,10:${10 + random(50)}:${10 + random(50)}.${100 + random(900)}`
    const position = type === 3 ? `51.${10_000 + random(90_000)},-0.${10_000 + random(90_000)}` : ','
    return `MSG,${type},1,1,${AIRCRAFT[random(AIRCRAFT.length)]},1,${time},${time},,${25 * random(1600)},,,${position},,,0,,0,0\r\n`
  },

  syslog (random) {
    const [pid, from] = [300 + random(30_000), `10.${random(256)}.${random(256)}.${random(256)}`]
    const common = [
      `systemd[1]: Started session-${pid}.scope - Session ${pid} of User deploy.`,
      `CRON[${pid}]: pam_unix(cron:session): session opened for user root(uid=0) by (uid=0)`,
      `kernel: [${pid}.${random(1e6)}] IN=eth0 OUT= SRC=${from} DST=10.0.0.2 LEN=60 TTL=52 PROTO=TCP SPT=${pid} DPT=443`,
      `postfix/smtpd[${pid}]: disconnect from unknown[${from}] ehlo=1 mail=1 rcpt=1 data=1 quit=1 commands=5`,
      `sshd[${pid}]: Accepted publickey for deploy from ${from} port ${pid} ssh2`
    ]
    const rare = [`sshd[${pid}]: error: kex_exchange_identification: Connection closed`, `systemd[1]: backup.service: control process failed, status=${random(9)}`]
    const messages = random(20) === 0 ? rare : common
    return `May  1 10:${10 + random(50)}:${10 + random(50)} web${random(10)} ${messages[random(messages.length)]}\n`
  },

  ais (random) {
    const payload = Array.from({ length: 28 }, () => ARMOUR[random(ARMOUR.length)]).join('')
    const body = random(10) === 0 ? `$GPVTG,${random(360)}.7,T,,M,${random(30)}.5,N,,K` : `!${random(8) ? 'AI' : 'BS'}VDM,1,1,,${'AB'[random(2)]},${payload},0`
    const checksum = Buffer.from(body.slice(1)).reduce((sum, byte) => sum ^ byte)
    return `${body}*${checksum.toString(16).toUpperCase().padStart(2, '0')}\r\n`
  }
}

/** @param {string} name @param {number} size it ends with the line that reaches this many bytes */
export function generateFeed (name, size) {
  const random = seededRandom(1)
  const lines = []
  for (let length = 0; length < size; length += lines[lines.length - 1].length) lines.push(LINES[name](random))
  return Buffer.from(lines.join(''))
}
