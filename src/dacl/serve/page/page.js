// Asks the server whenever the form changes. Paths are relative, so any mount prefix works.

import { estimateView, matchesView, waitingView } from "./answers.js";
import { own, parsed, spelled } from "./elements.js";
import { Field } from "./fields.js";

const PAUSE = 120; // This many milliseconds after the last key or move, the question is asked.
const part = (id) => document.getElementById(id);

let token = null;
let library = null;
let fields = [];
let origin = null; // The stored case that filled the form must not match itself.
let latest = 0;
let timer = null;

async function call(path, body) {
  const headers = token === null ? {} : { authorization: `Bearer ${token}` };
  if (body) headers["content-type"] = "application/json";
  const method = body ? "POST" : "GET";
  const response = await fetch(path, { method, headers, body: JSON.stringify(body) });
  const isJson = response.headers.get("content-type")?.startsWith("application/json");
  const answer = isJson ? parsed(await response.text()) : {};
  if (response.ok) return answer;
  throw new Error(answer.detail ?? `The server answered ${response.status}.`, { cause: response.status });
}

function report(error) {
  const needsToken = error?.cause === 401;
  part("login").hidden = !needsToken;
  part("problem").hidden = !error || (needsToken && token === null);
  part("problem").textContent = needsToken ? "That is not the token." : (error?.message ?? "");
  part("answers").classList.toggle("stale", Boolean(error));
}

const byName = (value) => Object.fromEntries(fields.map((f) => [f.column.name, value(f)]));
const weights = () => byName((field) => field.weight);

async function ask() {
  const turn = ++latest;
  const given = Object.entries(byName((field) => field.value)).filter(([, v]) => v !== null);
  const asked = { query: Object.fromEntries(given), weights: weights() };
  if (origin) asked.exclude = [origin.id];
  const target = library.task && library.columns.find((column) => column.role === "target");
  const k = part("k").validity.valid ? part("k").valueAsNumber || null : null;
  try {
    const [found, prediction, question, model] = await Promise.all([
      given.length ? call("retrieve", { ...asked, k, explain: true }) : null,
      given.length && target ? call("reuse", asked) : null,
      given.length < fields.length ? call("next_question", asked) : null,
      call("model", { weights: asked.weights }),
    ]);
    if (turn === latest) show(found, prediction, target, question?.attribute ?? null, model.toml);
  } catch (error) {
    if (turn === latest) report(error);
  }
}

function show(found, prediction, target, question, toml) {
  const wasOpen = part("estimate").querySelector("details")?.open;
  part("estimate").hidden = !prediction;
  part("estimate").replaceChildren(...(prediction ? estimateView(prediction, target) : []));
  if (wasOpen) part("estimate").querySelector("details")?.setAttribute("open", "");
  part("matches").replaceChildren(...(found ? matchesView(found, library.columns, fill) : waitingView()));
  part("question").textContent = question === null ? "" : `Most worth adding: ${question}`;
  part("toml").textContent = toml;
  part("copy").textContent = "Copy";
  part("save").disabled = fields.every((field) => field.weight === field.column.weight);
  report(null);
}

function fill(stored) {
  origin = stored;
  for (const field of fields) field.fill(stored && own(stored.case, field.column.name));
  part("origin").textContent = stored ? `From case ${spelled(stored.id)}, which is left out.` : "";
  return ask();
}

async function tryStored(offset) {
  const { cases } = await call(`cases?offset=${offset}&limit=1`);
  await fill(cases[0] ?? null);
}

async function start() {
  library = await call("form");
  const attributes = library.columns.filter((column) => column.kind !== null);
  const heaviest = Math.max(0, ...attributes.map((column) => column.weight)) || 1;
  fields = attributes.map((column, position) => new Field(column, position, heaviest));
  part("fields").replaceChildren(...fields.map((field) => field.row));
  part("summary").textContent = `${library.cases.toLocaleString("en")} cases, ${fields.length} attributes`;
  part("save").hidden = !library.write;
  part("main").hidden = false;
  await tryStored(0);
}

function on(id, kind, action) {
  part(id).addEventListener(kind, async (event) => {
    if (kind === "submit") event.preventDefault();
    try {
      await action();
    } catch (error) {
      report(error);
    }
  });
}

on("query", "submit", ask);
on("query", "input", () => {
  clearTimeout(timer);
  timer = setTimeout(ask, PAUSE);
});
on("example", "click", () => tryStored(Math.floor(Math.random() * library.cases)));
on("clear", "click", () => fill(null));
on("reset", "click", () => {
  for (const field of fields) field.weigh(field.column.weight);
  return ask();
});
on("save", "click", async () => {
  // A weight that is set is one that tuning leaves alone, so only those that moved are sent.
  const moved = fields.filter((field) => field.weight !== field.column.weight);
  await call("set_weights", { weights: Object.fromEntries(moved.map((f) => [f.column.name, f.weight])) });
  for (const field of moved) field.column.weight = field.weight;
  await ask();
});
on("copy", "click", async () => {
  // Over plain HTTP from another machine there is no clipboard, so the text is also selected.
  getSelection().selectAllChildren(part("toml"));
  await navigator.clipboard?.writeText(part("toml").textContent);
  part("copy").textContent = navigator.clipboard ? "Copied" : "Selected";
});
on("login", "submit", () => {
  token = part("token").value.trim();
  return start();
});
start().catch(report);
