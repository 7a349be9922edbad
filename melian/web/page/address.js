// Reads the address in the bar.

const NEEDS_A_NAME = ["chat", "view"];
const NAME = /^(?!\.\.?$)[^\0-\x1f]{1,200}$/u;

/** As ["chat", "main"] for #/chat/main. It is empty for an address that can name no screen. */
export function readAddress() {
  const [, screen, rest = ""] = location.hash.match(/^#\/(\w+)(?:\/(.*))?$/) ?? [];
  try {
    const name = decodeURIComponent(rest);
    return (NEEDS_A_NAME.includes(screen) ? NAME.test(name) : !name) ? [screen, name] : [];
  } catch {
    return []; // its escapes are not UTF-8
  }
}
