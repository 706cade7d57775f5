// One attribute in the form: an input for its value, and a slider for its weight.

import { duration, element, number, parsed, secondsIn, shown, spelled } from "./elements.js";

const HINTS = { place: "latitude, longitude", tags: "tags, with commas", words: "some words" };

function hint(column) {
  if (column.holds === "vector") return `[${column.dimensions ?? "some"} numbers]`;
  if (Object.hasOwn(HINTS, column.holds)) return HINTS[column.holds];
  return column.range?.map((end) => shown(end, column)).join(" to ") ?? "";
}

export class Field {
  constructor(column, position, heaviest) {
    this.column = column;
    this.choices = column.choices ?? [];
    const id = `value-${position}`;
    const options = this.choices.map((choice, at) => [spelled(choice), String(at)]);
    let list = null;
    if (column.holds === "category" && column.complete) {
      const all = [["any", ""], ...options].map(([text, value]) => new Option(text, value));
      this.input = element("select", { id }, all);
    } else {
      this.input = element("input", { id, placeholder: hint(column), autocomplete: "off" });
      list = element("datalist", { id: `${id}-list` }, options.map(([text]) => new Option(text)));
      this.input.setAttribute("list", list.id);
    }
    const max = 3 * heaviest;
    this.slider = element("input", { type: "range", min: 0, max, step: max / 60 });
    this.slider.ariaLabel = `Weight of ${column.name}`;
    this.output = element("output");
    this.slider.addEventListener("input", () => this.weigh(this.slider.valueAsNumber));
    this.input.addEventListener("input", () => (this.exact = null));
    this.weigh(column.weight);
    this.fill(null);
    const label = element("label", { htmlFor: id, title: column.name }, column.name);
    const parts = [label, this.input, this.slider, this.output, list];
    this.row = element("div", { className: "field" }, parts);
  }

  // The weight is kept apart from the slider, which would round a tuned one to its steps.
  weigh(weight) {
    this.weight = weight;
    this.slider.value = weight;
    this.output.value = number(Number(weight.toPrecision(2)));
  }

  // A stored value is sent back as it came until it is edited, since its text may be ambiguous.
  fill(value) {
    this.exact = value;
    if (this.input.tagName === "SELECT") {
      let at = this.choices.findIndex((each) => JSON.stringify(each) === JSON.stringify(value));
      // A case may have come since the form was made, and "any" would hide what is being asked.
      if (at < 0 && value !== null) {
        at = this.choices.push(value) - 1;
        this.input.add(new Option(spelled(value), String(at)));
      }
      this.input.value = at < 0 ? "" : String(at);
    } else if (value !== null && this.column.holds === "vector") {
      this.input.value = JSON.stringify(value);
    } else if (value !== null && this.column.holds === "duration") {
      this.input.value = duration(value);
    } else {
      this.input.value = spelled(value);
    }
  }

  // The server reads typed numbers, times, places and tags as the command line does.
  get value() {
    const text = this.input.value.trim();
    if (this.exact !== null || !text) return this.exact;
    if (this.input.tagName === "SELECT") return this.choices[text];
    if (this.column.holds === "duration") return secondsIn(text) ?? text;
    if (this.column.holds !== "vector") return text;
    try {
      return parsed(text.startsWith("[") ? text : `[${text}]`);
    } catch {
      return text;
    }
  }
}
