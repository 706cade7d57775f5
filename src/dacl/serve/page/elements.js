// Elements and texts. A string becomes a text node here, so no value is ever read as markup.

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat(2).filter((child) => child !== null));
  return made;
}

// A column may be called "constructor", which every object inherits.
export const own = (object, name) => (Object.hasOwn(object, name) ? object[name] : null);

// Integers too long for a double keep their digits, since they may be ids.
export function parsed(json) {
  return JSON.parse(json, (_, value, context) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source)
      ? JSON.rawJSON(context.source)
      : value,
  );
}

// All of a value, as one would type it.
export function spelled(value) {
  if (value === null) return "";
  if (Array.isArray(value)) return value.map(spelled).join(", ");
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

export function number(value, signDisplay = "auto") {
  const size = Math.abs(value);
  const digits = size >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };
  // A year has four digits and no separator.
  return value.toLocaleString("en", { ...digits, signDisplay, useGrouping: size >= 10000 });
}

export const percent = (share) => `${(100 * share).toFixed(share > 0.99 && share < 1 ? 1 : 0)}%`;

const UNITS = [["days", 86400], ["h", 3600], ["min", 60], ["s", 1]];

export function duration(seconds, signDisplay = "auto") {
  const [unit, size] = UNITS.find(([, each]) => Math.abs(seconds) >= each) ?? UNITS.at(-1);
  return `${number(seconds / size, signDisplay)} ${unit}`;
}

// The seconds in a text as `duration` writes it, or null.
export function secondsIn(text) {
  const [, amount, typed] = text.match(/^(-?\d+(?:\.\d+)?) *([a-z]+)$/) ?? [];
  const unit = UNITS.find(([name]) => name === typed || name === `${typed}s`);
  return unit ? amount * unit[1] : null;
}

// A value of a column, short enough to compare at a glance.
export function shown(value, column) {
  if (value === null) return "–";
  if (column.holds === "vector" && Array.isArray(value)) return `${value.length} numbers`;
  if (column.holds === "place" && Array.isArray(value)) {
    return spelled(value.map((degrees) => Number(Number(degrees).toFixed(4))));
  }
  if (column.holds?.endsWith("date")) return spelled(value).replace("T", " ");
  if (typeof value === "number" && column.holds === "duration") return duration(value);
  return typeof value === "number" && column.holds === "number" ? number(value) : spelled(value);
}
