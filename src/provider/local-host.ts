// The patterns apply to a parsed URL's hostname, in which an address has one canonical form.
const IPV4_PATTERN = /^\d+(\.\d+){3}$/;
/** The unspecified, loopback, private, link-local and shared ranges. */
const LOCAL_IPV4_PATTERN =
  /^(0|127|10|172\.(1[6-9]|2\d|3[01])|192\.168|169\.254|100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\./;
/** The unspecified and loopback addresses, fc00::/7 and fe80::/10. */
const LOCAL_IPV6_PATTERN = /^\[(::1?\]|f[cd][\da-f]{2}:|fe[89ab][\da-f]:)/;
const MAPPED_IPV4_PATTERN = /^\[::ffff:([\da-f]+):[\da-f]+\]$/;
const LOCAL_SUFFIX_PATTERN = /\.(localhost|localdomain|local|lan|internal|intranet|home|home\.arpa|ts\.net)$/;

function isLocalIpv6(host: string): boolean {
  const mappedPrefix = MAPPED_IPV4_PATTERN.exec(host)?.[1];
  if (!mappedPrefix) return LOCAL_IPV6_PATTERN.test(host);
  const prefixBits = Number.parseInt(mappedPrefix, 16);
  return LOCAL_IPV4_PATTERN.test(`${prefixBits >> 8}.${prefixBits & 0xff}.`);
}

/** True if the host of `url` is on this machine or a private network. False if `url` is invalid. */
export function isLocalUrl(url: string): boolean {
  const host = URL.parse(url)?.hostname.replace(/\.$/, "");
  if (!host) return false;
  if (host.startsWith("[")) return isLocalIpv6(host);
  if (IPV4_PATTERN.test(host)) return LOCAL_IPV4_PATTERN.test(host);
  return !host.includes(".") || LOCAL_SUFFIX_PATTERN.test(host);
}
