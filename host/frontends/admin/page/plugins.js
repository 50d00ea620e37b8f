// The plugins view: totals, a row for each plugin, and the chosen one in full.

import { call, latestOnly } from "./api.js";
import { byId, codeList, facts, h, onClick, update } from "./dom.js";
import { count, counted, duration, NONE, share, size } from "./format.js";
import { invalidate } from "./invalidate.js";
import { askToSwitch, terms } from "./switch.js";

const STATES = {
  serving: ["Serving", "good"],
  loading: ["Loading", "warn"],
  failed: ["Failed", "bad"],
  "not-enabled": ["Not enabled", ""],
};

const rows = byId("plugin-rows", HTMLElement);
const detail = byId("plugin-facts", HTMLElement);
const log = byId("plugin-log", HTMLElement);
/** @type {PluginReport[]} */
let plugins = [];
let chosenKey = "";

const showLog = latestOnly(
  async (signal) => {
    const { lines } = await call("log", { plugin: chosen().id }, signal);
    const nothing = lines.length === 0 && h("li", { class: "empty" }, "Nothing so far.");
    update(log, ...lines.reverse().map(logLine), nothing);
  },
  (cause) => update(log, h("li", { class: "empty" }, cause)),
);

/** @param {ServerStatus} status */
export function showPlugins(status) {
  plugins = status.plugins;
  const all = tally(plugins);
  const serving = plugins.filter((plugin) => plugin.status === "serving").length;
  const enabled = plugins.filter((plugin) => plugin.status !== "not-enabled").length;
  update(
    byId("totals", HTMLElement),
    total("Serving", count(serving), `of ${count(enabled)} enabled`),
    total("Reads", count(all.reads), counted(all.failures, "failure")),
    total("Hit rate", share(all.hits, all.served), counted(all.hits, "hit")),
    total("Cache", size(status.cache.bytes), `of ${size(status.cache.capacity)}`),
  );
  showChoice();
}

function showChoice() {
  byId("plugin-detail", HTMLElement).hidden = plugins.length === 0;
  if (plugins.length === 0) {
    const advice = "There are no plugins. Drop a component into the plugins folder.";
    update(rows, h("tr", {}, h("td", { colspan: "9", class: "empty" }, advice)));
    return;
  }
  const plugin = chosen();
  update(rows, ...plugins.map((each) => row(each, each === plugin)));
  update(detail, ...describe(plugin));
  showLog();
}

/**
 * A dropped file may have the id of an entry whose component is another.
 * @param {PluginReport} plugin
 */
function keyOf(plugin) {
  return `${plugin.id} ${plugin.component}`;
}

function chosen() {
  return plugins.find((plugin) => keyOf(plugin) === chosenKey) ?? plugins[0];
}

/** @param {PluginReport[]} group */
function tally(group) {
  const counts = group.flatMap((plugin) => Object.entries(plugin.activity?.reads ?? {}));
  /** @param {string[]} [outcomes] */
  const sum = (outcomes) =>
    counts.reduce(
      (sofar, [name, n]) => (outcomes?.includes(name) === false ? sofar : sofar + n),
      0,
    );
  return {
    reads: sum(),
    hits: sum(["hit", "stale"]),
    served: sum(["hit", "stale", "miss"]),
    failures: sum(["failed", "busy"]),
  };
}

/**
 * @param {string} name
 * @param {string} value
 * @param {string} note
 */
function total(name, value, note) {
  return h("div", { class: "card" }, h("dt", {}, name), h("dd", {}, value, h("small", {}, note)));
}

/**
 * @param {PluginReport} plugin
 * @param {boolean} isChosen
 */
function row(plugin, isChosen) {
  const { reads, hits, served, failures } = tally([plugin]);
  const isServing = plugin.status === "serving";
  const { activity } = plugin;
  const numbers = [
    isServing ? count(plugin.resources) : NONE,
    activity ? count(reads) : NONE,
    share(hits, served),
    duration(activity?.hitSeconds?.p50),
    duration(activity?.missSeconds?.p50),
    h("span", { class: failures > 0 && "bad" }, activity ? count(failures) : NONE),
    h("button", {
      role: "switch",
      "aria-checked": String(plugin.status !== "not-enabled"),
      "aria-label": `${plugin.id} enabled`,
      "data-switches": keyOf(plugin),
      disabled: !plugin.canSwitch && "",
    }),
  ];
  const name = h("button", { class: "plain", "aria-current": isChosen && "true" }, plugin.id);
  return h(
    "tr",
    { class: isChosen && "chosen", "data-chooses": keyOf(plugin) },
    h("th", { scope: "row" }, name),
    h("td", {}, statePill(plugin)),
    ...numbers.map((value) => h("td", { class: "number" }, value)),
  );
}

/** @param {PluginReport} plugin */
function statePill({ status, problems }) {
  const isAiling = status === "serving" && problems.length > 0;
  const [label, tone] = isAiling ? ["Serving, with problems", "warn"] : STATES[status];
  return h("span", { class: `pill ${tone}` }, label);
}

/** @param {PluginReport} plugin */
function describe(plugin) {
  const { activity, digest } = plugin;
  const isServing = plugin.status === "serving";
  const outcomes = Object.entries(activity?.reads ?? {})
    .filter(([, reads]) => reads > 0)
    .map(([outcome, reads]) => `${count(reads)} ${outcome.replace("_", " ")}`);
  const offers = [counted(plugin.resources, "resource"), counted(plugin.templates, "template")];
  const clear = { class: "small", "data-invalidates": `plugin:${plugin.id}` };
  return [
    h(
      "div",
      { class: "heading" },
      h("h2", { class: "grows" }, plugin.id),
      isServing && h("button", clear, "Invalidate its results"),
    ),
    ...plugin.problems.map((problem) => h("p", { class: "notice bad verbatim" }, problem)),
    !plugin.canSwitch && h("pre", { class: "notice verbatim" }, `To enable it, ${plugin.toEnable}`),
    facts([
      ...terms(plugin),
      ["SHA-256", digest ? codeList([digest]) : !activity && "Not read until it is enabled"],
      ["Offers", isServing && offers.join(", ")],
      ["Tools", plugin.tools.length > 0 && plugin.tools.join(", ")],
      ["Reads", outcomes.join(" · ")],
      ["Hits take", latency(activity?.hitSeconds)],
      ["Misses take", latency(activity?.missSeconds)],
    ]),
  ];
}

/** @param {Quantiles | null | undefined} seconds */
function latency(seconds) {
  return seconds && `${duration(seconds.p50)} median, ${duration(seconds.p99)} at p99`;
}

/** @param {LogLine} line */
function logLine({ time, level, message }) {
  const clock = new Date(time).toLocaleTimeString(undefined, { hourCycle: "h23" });
  return h(
    "li",
    {},
    h("time", { datetime: time, title: time }, clock),
    h("span", { class: level.toLowerCase(), title: level }, message),
  );
}

onClick(rows, "chooses", (key) => {
  chosenKey = key;
  showChoice();
});
// The row's own listener has just chosen the plugin.
onClick(rows, "switches", () => askToSwitch(chosen()));
onClick(detail, "invalidates", (tag) => invalidate([tag]));
