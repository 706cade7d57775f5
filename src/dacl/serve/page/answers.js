// The estimate, and the matches side by side with their reasons.

import { duration, element, number, own, percent, shown, spelled } from "./elements.js";

const MOST_CLASSES = 5;
const TIMES = ["date", "zoned date", "time of day", "duration"];

const quiet = (text) => element("p", { className: "quiet" }, text);
const head = (scope, ...content) => element("th", { scope }, content);
const cell = (...content) => element("td", {}, content);
const row = (name, cells) => element("tr", {}, head("row", name), cells);
const meter = (value) => element("meter", { value });
const clipped = (text) => element("span", { className: "clipped", title: text }, text);

function table(names, rows) {
  const top = element("thead", {}, element("tr", {}, names.map((name) => head("col", name))));
  const whole = element("table", {}, top, element("tbody", {}, rows));
  return element("div", { className: "scrolls" }, whole);
}

export function estimateView(prediction, target) {
  const title = element("h2", {}, "Estimate of ", target.name);
  if (prediction.value === null) return [title, quiet("No matching case has a value for it.")];
  const value = element("strong", { className: "value" }, shown(prediction.value, target));
  const chances = Object.entries(prediction.probabilities).sort((a, b) => b[1] - a[1]);
  const bars = chances
    .slice(0, MOST_CLASSES)
    .map(([name, chance]) => [clipped(name), meter(chance), element("span", {}, percent(chance))]);
  let doubt = quiet("There are too few cases to tell how sure this is.");
  if (chances.length) {
    doubt = element("div", { className: "chances" }, bars);
  } else if (prediction.interval) {
    const [low, high] = prediction.interval.map((end) => shown(end, target));
    doubt = quiet(`90% interval: ${low} to ${high}`);
  }
  const voters = `How it follows from ${prediction.matches.length} cases`;
  const grid = adjustmentsView(prediction.adjustments, target, chances.length > 0);
  return [
    title,
    element("div", { className: "verdict" }, value, doubt),
    element("details", {}, element("summary", {}, voters), grid),
  ];
}

function adjustmentsView(lines, target, areClasses) {
  const each = (name, text) => row(name, lines.map((line) => cell(text(line))));
  const signed = (amount) => (typeof amount === "number" ? number(amount, "exceptZero") : amount);
  const effects = Object.keys(lines[0].by_attribute)
    .filter((name) => lines.some((line) => line.by_attribute[name]))
    .map((name) => each(name, (line) => signed(line.by_attribute[name])));
  if (areClasses) {
    return table(["Class", ...lines.map((line) => spelled(line.solution))], [
      each("Share of the vote", (line) => percent(line.vote)),
      effects,
      each("Probability", (line) => percent(line.probability)),
    ]);
  }
  return table(["Case", ...lines.map((line) => spelled(line.id))], [
    each(target.name, (line) => shown(line.solution, target)),
    effects,
    lines.some((line) => line.premium) ? each("Premium", (line) => signed(line.premium)) : null,
    each("Adjusted", (line) => shown(line.adjusted, target)),
    each("Share of the vote", (line) => percent(line.weight)),
  ]);
}

function differenceText({ difference }, column) {
  if (typeof difference !== "number" || !difference) return "";
  if (column.holds === "place") return `${number(difference)} km`;
  return TIMES.includes(column.holds) ? duration(difference, "always") : number(difference, "always");
}

function reasonCell(reason, column, greatest) {
  const cost = reason.distance ? `costs ${(100 * reason.contribution).toFixed(1)}%` : "fits";
  const notes = [differenceText(reason, column), cost].filter(Boolean);
  const note = element("small", {}, notes.map((text) => element("span", {}, text)));
  const made = cell(clipped(shown(reason.case, column)), note);
  made.className = "reason";
  made.style.setProperty("--cost", reason.contribution / greatest);
  return made;
}

export function matchesView({ matches, reasons }, columns, onChoose) {
  const title = element("h2", {}, "Most similar cases");
  if (!matches.length) return [title, quiet("No case matches.")];
  // The shades are relative, but a tiny cost must not look grave for being the greatest.
  const greatest = Math.max(0.05, ...reasons.map((reason) => reason.contribution));
  const byName = Map.groupBy(reasons, (reason) => reason.attribute);
  const compared = (column) => {
    const found = byName.get(column.name);
    const asked = element("td", { className: "asked" }, clipped(shown(found[0].query, column)));
    return row(column.name, [asked, found.map((reason) => reasonCell(reason, column, greatest))]);
  };
  const carried = (column) => {
    const cells = matches.map((match) => cell(clipped(shown(own(match.case, column.name), column))));
    return Object.assign(row(column.name, [cell(), cells]), { className: column.role });
  };
  const names = matches.map((match) => {
    const properties = { type: "button", title: "Ask with this case", onclick: () => onChoose(match) };
    return element("button", properties, spelled(match.id));
  });
  const scores = matches.map(({ similarity }) => cell(percent(similarity), meter(similarity)));
  const others = columns.filter((column) => column.role !== "id" && !byName.has(column.name));
  const rows = [
    Object.assign(row("Similarity", [cell(), scores]), { className: "score" }),
    others.filter((column) => column.role === "target").map(carried),
    columns.filter((column) => byName.has(column.name)).map(compared),
    others.filter((column) => column.role !== "target").map(carried),
  ];
  const legend = quiet("The deeper the shade, the more similarity that difference costs.");
  return [title, table(["", "Yours", ...names], rows), legend];
}

export const waitingView = () => [quiet("Fill in what you know. The rest is not compared.")];
